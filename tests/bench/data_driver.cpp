// The C++ side of data.py. Usage: data-driver scan PATH | open PATH | read PATH CLIPS SEED

#include <chrono>
#include <ctime>
#include <iostream>

#include "trainer/base/json.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/scan_report.h"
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

/// Reads the clips in turn, and gives the CPU time with the frames taken, for the others to take too.
Json read(const ClipDataset& dataset, int64_t count, Seed seed) {
    Json cuts = Json::array();
    const std::clock_t start = std::clock();
    for (int64_t visit = 0; visit < count; ++visit) {
        const int64_t index = visit % dataset.size();
        const Cut cut = dataset.cut(index, seed / visit);
        dataset.read(index, cut);
        cuts.push_back({{"path", dataset.clip(index).path},
                        {"frames", cut.frames},
                        {"cover", {cut.framing.cover.width, cut.framing.cover.height}}});
    }
    return {{"cpu_seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC}, {"cuts", cuts}};
}

}  // namespace

int main(int argc, char** argv) try {
    const TextList words(argv + 1, argv + argc);
    Log log([](Log::Level, const std::string& message) { std::cerr << message << '\n'; });
    if (words.at(0) == "scan") {
        printScanAsJson(scanClips(words.at(1), {}, log), std::cout);
    } else if (words.at(0) == "open") {
        std::cout << open(words.at(1), log).size() << '\n';
    } else {
        std::cout << dumpJson(
            read(open(words.at(1), log), std::stoll(words.at(2)), Seed(std::stoll(words.at(3)))));
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
}
