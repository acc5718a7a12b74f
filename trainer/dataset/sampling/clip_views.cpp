#include "trainer/dataset/sampling/clip_views.h"

#include <algorithm>

#include "trainer/config/values/list_values.h"

namespace reelsmith {
namespace {

FrameSampling readFrameSampling(const Config& config, double modelFps) {
    const auto stride = static_cast<int>(config.integer("data.stride"));
    const auto* fps = std::get_if<double>(&config.value("data.fps"));
    const double autoFps = stride == 1 ? modelFps : 0;
    const TextList& policies = config.schema().find("data.short_clips")->choices;
    const auto policy = std::ranges::find(policies, config.text("data.short_clips")) - policies.begin();
    return {.stride = stride,
            .fps = fps != nullptr ? *fps : autoFps,
            .shortClips = static_cast<ShortClipPolicy>(policy)};
}

}  // namespace

VariantLimit VariantLimit::from(const Config& config) {
    constexpr auto key = "cache.variants";
    if (!config.has(key) || config.text("cache.mode") == "off") return {};
    if (const auto* count = std::get_if<int64_t>(&config.value(key))) return {*count};
    return {config.text(key) == "few" ? 4 : 16, /*covers=*/true};
}

ViewOptions ViewOptions::from(const Config& config, double modelFps) {
    ViewOptions options{.frameSampling = readFrameSampling(config, modelFps),
                        .randomStart = config.flag("data.random_start"),
                        .randomCrop = config.flag("data.random_crop"),
                        .randomFlip = config.valueOr<bool>("data.flip"),
                        .variants = VariantLimit::from(config)};
    if (config.has("data.crop_scales"))
        options.cropScales = parseNumberList(config, "data.crop_scales", 0.01, 1);
    return options;
}

ClipViews::ClipViews(const ViewOptions& options, WindowSampler windows, int firstFrame, Size imageSize,
                     Size outputSize)
    : centerCrop_(Framing::centerCrop(imageSize, outputSize)),
      limit_(options.variants),
      firstFrame_(firstFrame),
      starts_(options.randomStart ? windows.count() : 1),
      flips_(options.randomFlip ? 2 : 1) {
    windows_.emplace(std::move(windows));
    if (!options.randomCrop) return;
    const Size cover = centerCrop_.cover;  // larger than the output along one side at most
    crops_ = options.cropScales.empty()
                 ? 1 + cover.width - outputSize.width + cover.height - outputSize.height
                 : multiScale_.emplace(options.cropScales, imageSize, outputSize).count();
}

ClipView ClipViews::make(int64_t start, int64_t crop, int64_t flip) const {
    if (!windows_) return {};
    ClipView view{windows_->at(static_cast<int>(start)), centerCrop_};
    for (int& frame : view.frames) frame += firstFrame_;
    if (multiScale_) {
        view.framing = multiScale_->at(crop);
        view.region.emplace(multiScale_->region(crop)).mirrored = flip == 1;
    } else if (crops_ > 1) {
        const bool isWider = centerCrop_.cover.width > centerCrop_.size.width;
        (isWider ? view.framing.left : view.framing.top) = static_cast<int>(crop);
    }
    view.framing.mirrored = flip == 1;
    return view;
}

ClipView ClipViews::at(int64_t number) const {
    const int64_t rest = number / starts_;
    if (number < 0 || rest / crops_ >= flips_) throw std::out_of_range("the clip has no such view");
    return make(number % starts_, rest % crops_, rest / crops_);
}

ClipView ClipViews::random(Seed seed) const {
    return make((seed / "window").randint(starts_), (seed / "crop").randint(crops_),
                (seed / "flip").randint(flips_));
}

std::pair<int, int64_t> ClipViews::covering() const {
    const int windows =
        windows_ && starts_ > 1 ? windows_->countToCover(static_cast<int>(limit_.count / flips_)) : 1;
    return {windows, std::clamp((limit_.count + windows - 1) / windows, flips_, crops_ * flips_)};
}

int64_t ClipViews::variantCount() const {
    if (!limit_.covers) return limit_.count == 0 ? count() : std::min(count(), limit_.count);
    const auto [windows, framings] = covering();
    return windows * framings;
}

ClipView ClipViews::variant(Seed seed) const {
    const int64_t total = count();
    const int64_t used = variantCount();
    if (!windows_ || used == total) return random(seed);
    const int64_t nth = (seed / "variant").randint(used);
    if (!limit_.covers) {  // stratified: one view from each of `used` equal ranges
        const int64_t first = nth * (total / used) + std::min(nth, total % used);
        const int64_t rangeSize = total / used + (nth < total % used ? 1 : 0);
        return at(first + (Seed(total) / nth).randint(rangeSize));
    }
    const auto [windows, framings] = covering();
    const int64_t framing =
        (Seed(nth % windows).randint(crops_) + nth / windows * crops_ * flips_ / framings) %
        (crops_ * flips_);
    return make(windows_->spacedStart(static_cast<int>(nth % windows), windows), framing % crops_,
                framing / crops_);
}

}  // namespace reelsmith
