#include "trainer/cli/command_line.h"

int main(int argc, char** argv) {
    return reelsmith::runCommandLine(argc, argv);
}
