#pragma once

#include <string>
#include <string_view>

namespace ql {

/// A file's text in UTF-8 with plain line ends, and without the bars that a web page's table put around every line.
/// Lines keep their numbers. Throws Error if there are too many.
std::string pageText(std::string_view bytes);

/// From the first line that starts with a brace to the last brace, with the lines above left empty. Empty if there is
/// none.
std::string jsonIn(std::string text);

} // namespace ql
