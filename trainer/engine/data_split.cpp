#include "trainer/engine/data_split.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "trainer/base/strings.h"

namespace reelsmith {
namespace {

Subset allOf(const SampleSource& source) {
    Subset all{&source, std::vector<int64_t>(source.size())};
    std::iota(all.members.begin(), all.members.end(), 0);
    return all;
}

/// By a hash of the file's name and not by the run's seed, so that runs can be compared, and so that adding
/// clips or moving the folder does not deal them all again.
std::vector<int64_t> chooseHeldOut(const SampleSource& source, int64_t count) {
    std::vector<std::pair<uint64_t, int64_t>> lots;
    for (int64_t i = 0; i < source.size(); ++i)
        lots.emplace_back((Seed() / fs::path(source.name(i)).filename().string()).bits(), i);
    std::ranges::nth_element(lots, lots.begin() + count);
    std::vector<int64_t> chosen(count);
    for (int64_t i = 0; i < count; ++i) chosen[i] = lots[i].second;
    std::ranges::sort(chosen);
    return chosen;
}

}  // namespace

DataSplit::DataSplit(const Recipe& recipe, const Config& config, Log& log)
    : main_(recipe.openData(config, log)), training_(allOf(*main_)) {
    const int64_t heldOut = config.integer("validation.clips");
    if (const std::string& path = config.text("validation.path"); !path.empty()) {
        if (heldOut > 0) config.reject("validation.clips", "give either this or validation.path, not both");
        try {
            separate_ = recipe.openData(config.with("data.path", path), log);
        } catch (const ConfigError& error) {
            config.reject("validation.path", error.problems().at(0).message);
        }
        validation_ = allOf(*separate_);

        std::set<std::string> names;
        for (const int64_t index : validation_.members) names.insert(separate_->name(index));
        const auto shared =
            std::erase_if(training_.members, [&](int64_t i) { return names.contains(main_->name(i)); });
        if (training_.members.empty())
            config.reject("validation.path", "holds every clip of data.path, which leaves none to train on");
        if (shared > 0)
            log.info(fmt::format("Not training on {} that validation.path has too",
                                 counted(static_cast<int64_t>(shared), "clip")));
    } else if (heldOut > 0) {
        if (heldOut >= main_->size())
            config.reject("validation.clips", fmt::format("would leave none of the {} to train on",
                                                          counted(main_->size(), "clip")));
        validation_ = {main_.get(), chooseHeldOut(*main_, heldOut)};
        std::erase_if(training_.members,
                      [&](int64_t i) { return std::ranges::binary_search(validation_.members, i); });
    }
}

}  // namespace reelsmith
