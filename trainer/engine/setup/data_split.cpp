#include "trainer/engine/setup/data_split.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "trainer/base/text/strings.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/pose/control_usage.h"

namespace reelsmith {
namespace {

Subset allOf(const SampleSource& source) {
    Subset all{&source, std::vector<int64_t>(source.size())};
    std::iota(all.members.begin(), all.members.end(), 0);
    return all;
}

bool isRegularisation(const SampleSource& source, int64_t index) {
    return source.sourceOptions(index).isRegularisation;
}

Subset withoutRegularisation(Subset clips) {
    std::erase_if(clips.members, [&](int64_t index) { return isRegularisation(*clips.source, index); });
    return clips;
}

/// By a hash of the content and not by the run's seed, so that runs can be compared, and so that adding or
/// renaming clips keeps the split. Samples of the same frames stay together.
std::vector<int64_t> chooseHeldOut(const SampleSource& source, int64_t count) {
    const auto hashOf = [&](int64_t index) {
        const auto [content, first, end] = source.frameRange(index);
        return (Seed(static_cast<int64_t>(content)) / first / end).bits();
    };
    std::vector<int64_t> chosen = withoutRegularisation(allOf(source)).members;
    std::set<uint64_t> lowest;
    for (const int64_t index : chosen) {
        lowest.insert(hashOf(index));
        if (std::ssize(lowest) > count) lowest.erase(std::prev(lowest.end()));
    }
    std::erase_if(chosen, [&](int64_t index) { return !lowest.contains(hashOf(index)); });
    return chosen;
}

std::unique_ptr<SampleSource> openValidationClips(const Recipe& recipe, const Config& config, Log& log) {
    Config own = config.with("data.path", config.text("validation.path"));
    if (own.has("data.masks"))  // these go with the training clips
        own = own.with("data.masks", "")
                  .with("data.regularisation", "")
                  .with("data.regularisation_weight", 1.0);
    try {
        try {
            return recipe.openData(own, log);
        } catch (const ConfigError&) {  // its columns need not have the names of the training list's
            if (!config.info().takesClips()) throw;
            if (config.text("data.path_column").empty() && config.text("data.caption_column").empty()) throw;
            return recipe.openData(own.with("data.path_column", "").with("data.caption_column", ""), log);
        }
    } catch (const ConfigError& error) {
        config.reject("validation.path", error.problems().at(0).message);
    }
}

void removeOverlapping(Subset& training, const Subset& validation) {
    std::multimap<uint64_t, FrameRange> heldOut;
    for (const int64_t index : validation.members) {
        const FrameRange frameRange = validation.source->frameRange(index);
        heldOut.emplace(frameRange.content, frameRange);
    }
    std::erase_if(training.members, [&](int64_t index) {
        const FrameRange own = training.source->frameRange(index);
        const auto [from, to] = heldOut.equal_range(own.content);
        return std::any_of(from, to, [&](const auto& other) {
            return other.second.first < own.end && own.first < other.second.end;
        });
    });
}

const ClipDataset& datasetOf(const Subset& clips) {
    return dynamic_cast<const ClipSource&>(*clips.source).dataset();
}

}  // namespace

DataSplit::DataSplit(const Recipe& recipe, const Config& config, Log& log)
    : main_(recipe.openData(config, log)), training_(allOf(*main_)) {
    const auto isSubject = [&](int64_t index) { return !isRegularisation(*main_, index); };
    if (!training_.members.empty() && std::ranges::none_of(training_.members, isSubject))
        config.reject("data.path", "has nothing to train on but regularisation clips");
    holdOut(recipe, config, log);

    const auto isExample = [&](int64_t index) { return isSubject(index) && !main_->isCopy(index); };
    if (examples_.members.empty() && !std::ranges::all_of(training_.members, isExample))
        examples_ = withoutRegularisation(training_);
    std::erase_if(examples_.members, [&](int64_t index) { return examples_.source->isCopy(index); });
}

void DataSplit::holdOut(const Recipe& recipe, const Config& config, Log& log) {
    const int64_t heldOut = config.integer("validation.clips");
    if (!config.text("validation.path").empty()) {
        if (heldOut > 0) config.reject("validation.clips", "give either this or validation.path, not both");
        separate_ = openValidationClips(recipe, config, log);
        validation_ = withoutRegularisation(allOf(*separate_));
        if (validation_.members.empty()) config.reject("validation.path", "has only regularisation clips");
    } else if (heldOut > 0) {
        validation_ = {main_.get(), chooseHeldOut(*main_, heldOut)};
    } else {
        return;
    }
    const int64_t clips = training_.clipCount();
    const int64_t subjects = withoutRegularisation(training_).clipCount();
    removeOverlapping(training_, validation_);
    const int64_t others = clips - training_.clipCount() - (separate_ ? 0 : validation_.clipCount());
    if (withoutRegularisation(training_).members.empty()) {
        config.reject(separate_ ? "validation.path" : "validation.clips",
                      fmt::format("would leave none of the {} to train on", pluralize(subjects, "clip")));
    }
    if (others > 0)
        log.warn(
            fmt::format("not training on {} whose frames are also validated on", pluralize(others, "clip")));

    examples_ = validation_;
    if (config.info().data != DataKind::ClipsWithControls) return;
    const Config trained = withDetectedSettings(config);
    const auto unsuited = static_cast<int64_t>(std::erase_if(examples_.members, [&](int64_t index) {
        return !matchesControlUsage(trained, *datasetOf(validation_).scanned(index).tracks);
    }));
    if (unsuited > 0)
        log.warn(fmt::format("not previewing {} with other controls than the training clips have",
                             pluralize(unsuited, "validation clip")));
}

const std::string& DataSplit::trainingDigest() const {
    if (trainingDigest_.empty()) trainingDigest_ = training_.digest();
    return trainingDigest_;
}

const std::string& DataSplit::validationDigest() const {
    if (validationDigest_.empty()) validationDigest_ = validation_.digest();
    return validationDigest_;
}

Config DataSplit::withDetectedSettings(const Config& config) const {
    if (config.info().data != DataKind::ClipsWithControls) return config;
    return withControlUsage(config, datasetOf(training_), training_.members);
}

}  // namespace reelsmith
