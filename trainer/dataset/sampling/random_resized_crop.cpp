#include "trainer/dataset/sampling/random_resized_crop.h"

namespace reelsmith {

Framing centerCropFraming(Size picture, Size size) {
    Framing framing = Framing::centerCrop(picture, size);
    framing.bilinear = true;
    return framing;
}

RandomResizedCrop::RandomResizedCrop(const Config& config)
    : minScale_(config.real("data.min_scale")),
      maxScale_(config.real("data.max_scale")),
      randomCrop_(config.flag("data.random_crop")) {
    if (minScale_ > maxScale_) config.reject("data.min_scale", "is above data.max_scale");
}

Framing RandomResizedCrop::operator()(Size picture, Size size, Seed seed) const {
    constexpr int tries = 10;
    Framing framing = centerCropFraming(picture, size);
    bool fits = false;
    for (int attempt = 0; attempt < tries && !fits; ++attempt) {
        const double fraction = (seed / attempt).uniform(minScale_, maxScale_);
        const double zoom =
            std::sqrt(1.0 * size.width * size.height / picture.width / picture.height / fraction);
        const Size cover{static_cast<int>(std::lround(picture.width * zoom)),
                         static_cast<int>(std::lround(picture.height * zoom))};
        fits = cover.width >= size.width && cover.height >= size.height;
        if (fits) framing.cover = cover;
    }
    if (!fits && !randomCrop_) return framing;
    framing.left = static_cast<int>((seed / "left").uniform() * (framing.cover.width - size.width + 1));
    framing.top = static_cast<int>((seed / "top").uniform() * (framing.cover.height - size.height + 1));
    return framing;
}

}  // namespace reelsmith
