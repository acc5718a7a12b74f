#include "trainer/cli/commands/commands.h"

int main(int argc, char** argv) {
    return reelsmith::runCommandLine(argc, argv);
}
