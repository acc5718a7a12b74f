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

/// By a hash of the content and not by the run's seed, so that runs can be compared, and so that adding or
/// renaming clips keeps the split. Samples of the same frames stay together.
std::vector<int64_t> chooseHeldOut(const SampleSource& source, int64_t count) {
    const auto hashOf = [&](int64_t index) {
        const auto [content, first, end] = source.frameRange(index);
        return (Seed(static_cast<int64_t>(content)) / first / end).bits();
    };
    std::set<uint64_t> lowest;
    for (int64_t i = 0; i < source.size(); ++i) {
        lowest.insert(hashOf(i));
        if (std::ssize(lowest) > count) lowest.erase(std::prev(lowest.end()));
    }
    std::vector<int64_t> chosen = allOf(source).members;
    std::erase_if(chosen, [&](int64_t index) { return !lowest.contains(hashOf(index)); });
    return chosen;
}

std::unique_ptr<SampleSource> openValidationClips(const Recipe& recipe, const Config& config, Log& log) {
    const Config own = config.with("data.path", config.text("validation.path"));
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

/// Returns how many it removed.
int64_t removeOverlapping(Subset& training, const Subset& validation) {
    std::multimap<uint64_t, FrameRange> heldOut;
    for (const int64_t index : validation.members) {
        const FrameRange frameRange = validation.source->frameRange(index);
        heldOut.emplace(frameRange.content, frameRange);
    }
    return static_cast<int64_t>(std::erase_if(training.members, [&](int64_t index) {
        const FrameRange own = training.source->frameRange(index);
        const auto [from, to] = heldOut.equal_range(own.content);
        return std::any_of(from, to, [&](const auto& other) {
            return other.second.first < own.end && own.first < other.second.end;
        });
    }));
}

const ClipDataset& datasetOf(const Subset& clips) {
    return dynamic_cast<const ClipSource&>(*clips.source).dataset();
}

}  // namespace

DataSplit::DataSplit(const Recipe& recipe, const Config& config, Log& log)
    : main_(recipe.openData(config, log)), training_(allOf(*main_)) {
    const int64_t heldOut = config.integer("validation.clips");
    if (!config.text("validation.path").empty()) {
        if (heldOut > 0) config.reject("validation.clips", "give either this or validation.path, not both");
        separate_ = openValidationClips(recipe, config, log);
        validation_ = allOf(*separate_);
    } else if (heldOut > 0) {
        validation_ = {main_.get(), chooseHeldOut(*main_, heldOut)};
    } else {
        return;
    }
    const int64_t others =
        removeOverlapping(training_, validation_) - (separate_ ? 0 : std::ssize(validation_.members));
    if (training_.members.empty()) {
        config.reject(
            separate_ ? "validation.path" : "validation.clips",
            fmt::format("would leave none of the {} to train on", pluralize(main_->size(), "clip")));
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
