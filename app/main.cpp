#include "app/cli/commands.h"

int main(int argc, char** argv) {
    return ql::runProgram(argc, argv);
}
