#include "trainer/dataset/sampling/bucket_shapes.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/config/values/list_values.h"
#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {
namespace {

constexpr double maxAspect = 8;
/// A shape that differs from the given one by less than this factor would only be its near twin.
constexpr double nearAspect = 1.05;
/// Fewer frames show hardly any motion.
constexpr int minShortenedFrames = 4;
constexpr std::array autoAspects{21 / 9.0, 16 / 9.0, 3 / 2.0, 4 / 3.0, 1.0, 3 / 4.0, 2 / 3.0, 9 / 16.0};

double toReal(const std::string& text) {
    double number = 0;
    const char* last = text.data() + text.size();
    return std::from_chars(text.data(), last, number).ptr == last ? number : 0;
}

/// Recipes that train on prompts have no bucket settings.
TextList bucketWords(const Config& config, std::string_view key) {
    return config.has(key) ? splitListSetting(config, key) : TextList();
}

/// The aspect ratios that one word of data.aspects stands for.
std::vector<double> aspectsOf(const Config& config, const std::string& word) {
    if (asciiLower(word) == "auto") return {autoAspects.begin(), autoAspects.end()};
    const TextList sides = split(word, ':');
    const double aspect = sides.size() == 2 ? toReal(sides[0]) / toReal(sides[1]) : 0;
    if (std::isnan(aspect) || aspect < 1 / maxAspect || aspect > maxAspect) {
        config.reject("data.aspects", fmt::format("expected given, turned, auto, or shapes from 1:{0} to "
                                                  "{0}:1 such as 16:9, but found \"{1}\"",
                                                  maxAspect, word));
    }
    return {aspect};
}

/// 1 if they are the same, and more the more they differ.
double mismatch(Size size, double width, double height) {
    const double ratio = width * size.height / height / size.width;
    return std::max(ratio, 1 / ratio);
}

std::vector<Size> sizesOf(const BucketOptions& options, int multiple, Log& log) {
    const auto snap = [&](double side) {
        return multiple * std::max(1, static_cast<int>(std::lround(side / multiple)));
    };
    const Size asked = options.size;
    const Size given{snap(asked.width), snap(asked.height)};
    std::vector<Size> sizes;
    sizes.reserve(options.orientations.size() + options.aspects.size());
    for (const auto orientation : options.orientations)
        sizes.push_back(orientation == BucketOptions::Orientation::Given ? given
                                                                         : Size{given.height, given.width});
    if (!sizes.empty() && given != asked) {
        log.warn(fmt::format("training at {}×{}, not {}×{}: this model needs multiples of {}", given.width,
                             given.height, asked.width, asked.height, multiple));
    }

    std::vector<double> aspects = options.aspects;
    std::erase_if(aspects, [&](double aspect) {
        return std::ranges::any_of(sizes, [&](Size size) { return mismatch(size, aspect, 1) < nearAspect; });
    });
    const double area = asked.width * asked.height;
    for (const double aspect : aspects)
        sizes.push_back({snap(std::sqrt(area * aspect)), snap(std::sqrt(area / aspect))});
    return sizes;
}

/// Three quarters, a half and a quarter of `longest`, as far as they are worth having.
std::vector<int> shorterLengths(int longest, const ClipRequirements& requirements) {
    const int steps = (longest - requirements.frameOffset) / requirements.frameStep;
    std::vector<int> lengths;
    for (const int quarters : {3, 2, 1}) {
        const int length = requirements.frameOffset + steps * quarters / 4 * requirements.frameStep;
        if (length >= minShortenedFrames) lengths.push_back(length);
    }
    return lengths;
}

std::vector<int> lengthsOf(const BucketOptions& options, const ClipRequirements& requirements, Log& log) {
    std::vector<int> lengths = options.lengths;
    const int shortest = requirements.frameOffset > 0 ? requirements.frameOffset : requirements.frameStep;
    for (int& length : lengths) {
        const int snapped =
            shortest + std::max(0, length - shortest) / requirements.frameStep * requirements.frameStep;
        if (snapped == length || (length == 1 && requirements.acceptsImages)) continue;
        log.warn(
            fmt::format("training on {}, not {}: this model needs {}n{}", pluralize(snapped, "frame"), length,
                        requirements.frameStep,
                        requirements.frameOffset > 0 ? fmt::format("+{}", requirements.frameOffset) : ""));
        length = snapped;
    }
    if (options.addsShorterLengths)
        std::ranges::copy(shorterLengths(lengths.front(), requirements), std::back_inserter(lengths));
    std::ranges::sort(lengths, std::greater());
    return lengths;
}

}  // namespace

BucketOptions BucketOptions::from(const Config& config) {
    const auto frames = static_cast<int>(config.integer("data.frames"));
    BucketOptions options{.size = {static_cast<int>(config.integer("data.width")),
                                   static_cast<int>(config.integer("data.height"))},
                          .lengths = {frames}};
    for (const std::string& word : bucketWords(config, "data.aspects")) {
        if (asciiLower(word) == "given") {
            options.orientations.push_back(Orientation::Given);
        } else if (asciiLower(word) == "turned") {
            options.orientations.push_back(Orientation::Turned);
        } else {
            std::ranges::copy(aspectsOf(config, word), std::back_inserter(options.aspects));
        }
    }
    if (options.orientations.empty() && options.aspects.empty()) options.orientations = {Orientation::Given};
    for (const std::string& word : bucketWords(config, "data.lengths")) {
        const int length = parseInteger(word).value_or(0);
        if (length < 1 || length > frames) {
            config.reject("data.lengths",
                          fmt::format("expected whole numbers from 1 to data.frames ({}), but found \"{}\"",
                                      frames, word));
        }
        options.lengths.push_back(length);
    }
    options.addsShorterLengths =
        options.lengths.size() == 1 && config.valueOr<std::string>("data.short_clips") == "shorten";
    return options;
}

BucketShapes::BucketShapes(const Config& config, const ClipRequirements& requirements, Log& log) {
    const BucketOptions options = BucketOptions::from(config);
    sizes = sizesOf(options, requirements.sizeMultiple, log);
    lengths = lengthsOf(options, requirements, log);
}

Size BucketShapes::sizeFor(Size picture) const {
    return std::ranges::min(sizes, {},
                            [&](Size size) { return mismatch(size, picture.width, picture.height); });
}

SourceShapes::SourceShapes(const Config& config, const ClipRequirements& requirements, Log& log)
    : options_(BucketOptions::from(config)),
      requirements_(requirements),
      log_(&log),
      configured_(config, requirements, log),
      latest_(configured_) {}

const BucketShapes& SourceShapes::of(const SourceOptions& source, size_t resolution) {
    if (source.resolutions.empty() && source.lengths.empty()) return configured_;
    latest_ = configured_;
    if (!source.resolutions.empty()) {
        BucketOptions own = options_;
        own.size = source.resolutions.at(resolution);
        std::vector<Size>& sizes = sizes_[{own.size.width, own.size.height}];
        if (sizes.empty()) sizes = sizesOf(own, requirements_.sizeMultiple, *log_);
        latest_.sizes = sizes;
    }
    if (!source.lengths.empty()) {
        std::vector<int>& lengths = lengths_[source.lengths];
        if (lengths.empty()) lengths = lengthsOf({.lengths = source.lengths}, requirements_, *log_);
        latest_.lengths = lengths;
    }
    return latest_;
}

}  // namespace reelsmith
