#include "trainer/cli/commands.h"

int main(int argc, char** argv) {
    return reelsmith::runCommandLine(argc, argv);
}
