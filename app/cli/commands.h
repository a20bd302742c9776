#pragma once

namespace ql {

/// The whole program. Returns its exit status.
int runProgram(int argc, char** argv);

} // namespace ql
