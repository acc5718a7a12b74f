#include <iostream>

#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/config/config.h"
#include "trainer/dataset/scan/scan_report.h"

namespace reelsmith {

ExitCode scanCommand(const Arguments& arguments) {
    Console console;
    ScanOptions options = arguments.scan;
    for (std::string* root : {&options.root, &options.handsRoot, &options.bodyRoot})
        *root = resolvePath(*root, ".");
    const Scan scan = scanClips(resolvePath(arguments.source, "."), options, console.log());
    (arguments.json ? printScanAsJson : printScan)(scan, std::cout);
    if (scan.clips.empty()) throw BadInput("there is nothing to train on in {}", arguments.source);
    return ExitCode::Done;
}

}  // namespace reelsmith
