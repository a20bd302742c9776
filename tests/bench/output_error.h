#pragma once

#include "tests/support/window_driver.h"

namespace ql::test {

/// Scores the GGUFs after the first against it, on the command line and in the window. If PERPLEXITY names
/// llama-perplexity, that takes turns on the same tokens and threads.
std::string timeLadder(const Paths& models);

/// Time and memory on a 70B model's shapes, whose weights are zeros in a sparse file.
std::string timeLargeShapes(int blocks, int tokens, int candidates, const char* option);

/// Harm beside output error alone, on the command line and in the window.
std::string timeHarm(const Paths& models);

} // namespace ql::test
