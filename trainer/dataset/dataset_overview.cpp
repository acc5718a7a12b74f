#include "trainer/dataset/dataset_overview.h"

#include <utility>

#include "trainer/dataset/scan/scan_notices.h"

namespace reelsmith {

DatasetOverview inspectDataset(const Config& config, const ClipRequirements& requirements,
                               const ScanProgressCallback& progress) {
    const std::string& path = config.text("data.path");
    DatasetOverview overview;
    Log log([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Warning) overview.warnings.push_back({path, message});
    });
    SourceShapes shapes(config, requirements, log);
    std::vector<CaptionStore::Place> places;
    const auto added = [&](const std::shared_ptr<const ClipOrigin>& origin, int64_t row, bool inRow) {
        places.push_back({origin, row, inRow});
    };
    Scan scan = scanDataset(config, "data.path", log, {progress, added});
    overview.skipped = std::exchange(scan.skipped, {});
    std::ranges::move(scan.warnings, std::back_inserter(overview.warnings));

    const auto skipped = [&](const ScannedClip& clip, size_t index, const std::string& reason) {
        places[index].origin = nullptr;
        if (!clip.isCopy()) overview.skipped.push_back({std::string(clip.path), reason});
    };
    auto clips = std::make_shared<const ClipDataset>(config, std::move(scan), shapes, requirements, skipped);
    if (const auto problem = missingTriggerWord(clips->scan(), TriggerWord::from(config)))
        overview.warnings.insert(overview.warnings.begin(), {path, *problem});
    std::erase_if(places, [](const CaptionStore::Place& place) { return place.origin == nullptr; });
    overview.captionStore = std::make_shared<const CaptionStore>(std::move(clips), std::move(places),
                                                                 ScanOptions::from(config), hasScheme(path));
    return overview;
}

}  // namespace reelsmith
