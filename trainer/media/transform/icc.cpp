#include "trainer/media/transform/icc.h"

#define CMS_NO_REGISTER_KEYWORD
#include <lcms2.h>

#include <algorithm>
#include <deque>

namespace reelsmith {
namespace {

using IccProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;

IccProfile openProfile(std::string_view bytes) {
    return {
        bytes.empty() ? nullptr : cmsOpenProfileFromMem(bytes.data(), static_cast<uint32_t>(bytes.size())),
        cmsCloseProfile};
}

/// Null if the profile is not for pixels of type `from`. The perceptual intent is the one that browsers use.
std::shared_ptr<void> transformToSrgb(const IccProfile& profile, uint32_t from, uint32_t to) {
    if (!profile) return nullptr;
    const IccProfile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
    void* transform = cmsCreateTransform(profile.get(), from, srgb.get(), to, INTENT_PERCEPTUAL, 0);
    return transform == nullptr ? nullptr : std::shared_ptr<void>(transform, cmsDeleteTransform);
}

}  // namespace

std::shared_ptr<const IccTransform> IccTransform::forProfile(std::string_view profile) {
    if (profile.empty()) return nullptr;
    constexpr size_t maxCachedProfiles = 8;
    thread_local std::deque<std::pair<std::string, std::shared_ptr<const IccTransform>>> recent;
    for (const auto& [known, transform] : recent) {
        if (known == profile) return transform;
    }
    if (recent.size() == maxCachedProfiles) recent.pop_front();
    return recent.emplace_back(profile, build(profile)).second;
}

std::shared_ptr<const IccTransform> IccTransform::build(std::string_view profile) {
    const IccProfile source = openProfile(profile);
    const auto result = std::make_shared<IccTransform>();
    if (source && cmsGetColorSpace(source.get()) == cmsSigGrayData) {
        const auto transform = transformToSrgb(source, TYPE_GRAY_8, TYPE_RGB_8);
        if (!transform) return nullptr;
        for (size_t level = 0; level < result->greys_.size(); ++level) {
            const auto grey = static_cast<uint8_t>(level);
            std::array<uint8_t, 3> rgb{};
            cmsDoTransform(transform.get(), &grey, rgb.data(), 1);
            result->greys_.at(level) = rgb[1];
        }
    } else {
        result->transform_ = transformToSrgb(source, TYPE_RGB_8, TYPE_RGB_8);
        if (!result->transform_) return nullptr;
    }
    return result->isIdentity() ? nullptr : result;
}

// sRGB profiles come in many versions, which differ by rounding.
bool IccTransform::isIdentity() const {
    constexpr std::array<uint8_t, 6> levels{0, 16, 64, 128, 192, 255};
    std::vector<uint8_t> colours;
    for (const uint8_t red : levels) {
        for (const uint8_t green : levels) {
            for (const uint8_t blue : levels) colours.insert(colours.end(), {red, green, blue});
        }
    }
    std::vector<uint8_t> converted = colours;
    apply(converted.data(), converted.size() / 3);
    return std::ranges::equal(colours, converted, [](int a, int b) { return std::abs(a - b) <= 2; });
}

void IccTransform::apply(uint8_t* rgb, size_t pixels) const {
    if (transform_) return cmsDoTransform(transform_.get(), rgb, rgb, static_cast<uint32_t>(pixels));
    std::transform(rgb, rgb + 3 * pixels, rgb, [&](uint8_t level) { return greys_[level]; });
}

void convertInvertedCmyk(AVFrame& frame, std::string_view profile) {
    const auto transform = transformToSrgb(openProfile(profile), TYPE_CMYK_8_REV, TYPE_RGBA_8);
    for (ptrdiff_t y = 0; y < frame.height; ++y) {
        uint8_t* pixel = frame.data[0] + y * frame.linesize[0];
        if (transform) cmsDoTransform(transform.get(), pixel, pixel, frame.width);
        for (int x = 0; x < frame.width; ++x, pixel += 4) {
            for (int i = 0; i < 3 && !transform; ++i)
                pixel[i] = static_cast<uint8_t>((pixel[i] * pixel[3] + 127) / 255);
            pixel[3] = 255;
        }
    }
}

std::string makeRgbProfile(const Chromaticities& xy, std::optional<double> gamma) {
    constexpr std::array srgbCurve{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> curve(
        gamma ? cmsBuildGamma(nullptr, *gamma) : cmsBuildParametricToneCurve(nullptr, 4, srgbCurve.data()),
        cmsFreeToneCurve);
    const std::array curves{curve.get(), curve.get(), curve.get()};
    const cmsCIExyY white{xy[0], xy[1], 1};
    const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    const IccProfile profile(cmsCreateRGBProfile(&white, &primaries, curves.data()), cmsCloseProfile);
    uint32_t length = 0;
    if (!profile || cmsSaveProfileToMem(profile.get(), nullptr, &length) == 0) return {};
    std::string bytes(length, '\0');
    cmsSaveProfileToMem(profile.get(), bytes.data(), &length);
    return bytes;
}

int lcmsVersion() {
    return cmsGetEncodedCMMversion();
}

}  // namespace reelsmith
