// The C++ side of data.py. Usage: data-driver scan PATH | deep-scan PATH | open PATH | read PATH

#include <chrono>
#include <ctime>
#include <iostream>

#include "trainer/base/json.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/scan/scan_report.h"
#include "trainer/recipes/catalog/catalog.h"

using namespace reelsmith;

namespace {

ClipDataset open(const std::string& path, Log& log) {
    const std::string yaml = "recipe: autoencoder\ndata: {width: 224, height: 224, frames: 16, stride: 4}\n";
    ParsedConfig parsed =
        parseConfig(recipeCatalog(), yaml, "bench.yaml", {"data.path=" + path, "model.path=."});
    if (!parsed.config) throw ConfigError(std::move(parsed.problems));
    return {*parsed.config, log};
}

/// For each number on standard input, reads the next clip, and prints the CPU time with the frames taken.
void serveReads(const ClipDataset& dataset) {
    for (int64_t draw = 0; std::cin >> draw;) {
        const std::clock_t start = std::clock();
        const int64_t index = draw % dataset.size();
        const ClipView cut = dataset.randomView(index, Seed(draw));
        dataset.read(index, cut);
        const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
        std::cout << dumpJson({{"path", dataset.clip(index).path},
                               {"frames", cut.frames},
                               {"cpu_seconds", seconds}})
                  << '\n'
                  << std::flush;
    }
}

}  // namespace

int main(int argc, char** argv) try {
    const TextList words(argv + 1, argv + argc);
    Log log([](Log::Level, const std::string& message) { std::cerr << message << '\n'; });
    if (words.at(0) == "scan" || words.at(0) == "deep-scan") {
        printScanAsJson(scanClips(words.at(1), {.isDeep = words.at(0) == "deep-scan"}, log), std::cout);
    } else if (words.at(0) == "open") {
        std::cout << open(words.at(1), log).size() << '\n';
    } else {
        serveReads(open(words.at(1), log));
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
}
