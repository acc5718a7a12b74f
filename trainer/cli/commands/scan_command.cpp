#include <iostream>

#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/config/config.h"
#include "trainer/dataset/scan/scan_report.h"

namespace reelsmith {

ExitCode scanCommand(const Arguments& arguments) {
    Console console;
    ScanOptions options = arguments.scan;
    for (std::string* root :
         {&options.root, &options.handsRoot, &options.bodyRoot, &options.masks, &options.regularisation})
        *root = resolvePath(*root, ".");
    if (!options.encoding.empty()) expectEncoding(options.encoding);
    const Scan scan = scanClips(resolvePath(arguments.source, "."), options, console.log());
    (arguments.json ? printScanAsJson : printScan)(scan, std::cout,
                                                   TriggerWord{trimmed(arguments.triggerWord)});
    if (scan.clips.empty()) throw BadInput("there is nothing to train on in {}", arguments.source);
    return ExitCode::Done;
}

}  // namespace reelsmith
