#include "trainer/dataset/survey.h"

#include <utility>

namespace reelsmith {

Survey surveyDataset(const Config& config, const ModelNeeds& needs,
                     const std::function<void(int64_t, int64_t)>& progress) {
    const std::string& path = config.text("data.path");
    Survey survey;
    Log log([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Warning) survey.remarks.push_back({path, message});
    });
    const BucketShapes shapes(config, needs, log);
    std::vector<CaptionBook::Place> places;
    const auto added = [&](const std::shared_ptr<const ClipOrigin>& origin, int64_t row, bool inRow) {
        places.push_back({origin, row, inRow});
    };
    Scan scan = scanFor(config, "data.path", log, {progress, added});
    survey.leftOut = std::exchange(scan.skipped, {});
    std::ranges::move(scan.remarks, std::back_inserter(survey.remarks));

    auto clips = std::make_shared<const ClipDataset>(config, std::move(scan), shapes, needs,
                                                     [&](size_t index, Finding finding) {
                                                         places[index].origin = nullptr;
                                                         survey.leftOut.push_back(std::move(finding));
                                                     });
    std::erase_if(places, [](const CaptionBook::Place& place) { return place.origin == nullptr; });
    survey.book = std::make_shared<const CaptionBook>(std::move(clips), std::move(places), hasScheme(path));
    return survey;
}

}  // namespace reelsmith
