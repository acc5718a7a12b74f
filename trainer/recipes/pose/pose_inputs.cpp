#include "trainer/recipes/pose/pose_inputs.h"

#include <cstring>

#include "trainer/base/text/strings.h"
#include "trainer/media/transform/stack.h"

namespace reelsmith::pose {
namespace {

constexpr auto referenceKey = "sample.reference";

std::string keyOf(size_t control) {
    return fmt::format("sample.{}", controlNames.at(control));
}

Track openSetting(const Config& config, const std::string& key) {
    return config.text(key).empty() ? Track()
                                    : config.blame(key, [&] { return Track::open(config.text(key)); });
}

}  // namespace

// By hand, as this runs on loader threads: see toBytes().
Tensor PoseInputs::controlsAt(std::span<const int> frames) const {
    constexpr int64_t channels = 3 * controlNames.size();
    const Size size = reference.size;
    const Tensor all = at::empty({std::ssize(frames), size.height, size.width, channels}, at::kByte);
    auto* target = all.data_ptr<uint8_t>();
    std::memset(target, 0, all.nbytes());
    const int64_t pixels = int64_t{size.width} * size.height;
    for (const int frame : frames) {
        for (size_t i = 0; i < controls.size(); ++i) {
            if (controls.at(i).count == 0) continue;
            const uint8_t* source = controls.at(i).pixel(frame, 0, 0);
            for (int64_t p = 0; p < pixels; ++p)
                std::memcpy(target + p * channels + 3 * i, source + 3 * p, 3);
        }
        target += pixels * channels;
    }
    return all;
}

Frames PoseInputs::beside(const Frames& video) const {
    return hstack({&reference, &controls[0], &controls[1], &controls[2], &video});
}

std::vector<int> stridedRange(int end, int stride, int most) {
    std::vector<int> frames;
    for (int frame = 0; frame < end && (most == 0 || std::ssize(frames) < most); frame += stride)
        frames.push_back(frame);
    return frames;
}

int strideFor(const Config& config, double fps) {
    const double wanted = config.real("data.fps");
    return static_cast<int>(wanted > 0 && fps > 0 ? std::clamp(std::round(fps / wanted), 1.0, 4096.0)
                                                  : static_cast<double>(config.integer("data.stride")));
}

Size glimpseSize(const Config& config) {
    return {static_cast<int>(config.integer("data.encoder_width")),
            static_cast<int>(config.integer("data.encoder_height"))};
}

bool SampleFiles::areGiven(const Config& config) {
    return std::ranges::any_of(std::array<std::string, 4>{referenceKey, keyOf(0), keyOf(1), keyOf(2)},
                               [&](const std::string& key) { return !config.text(key).empty(); });
}

SampleFiles::SampleFiles(const Config& config)
    : config_(config), reference_(openSetting(config, referenceKey)) {
    if (reference_.isAbsent())
        config.reject(referenceKey, "is empty, and the controls need a picture of the person to animate");
    if (reference_.mediaAt(0).mediaType == MediaType::Poses)
        config.reject(referenceKey, "holds poses, and not a picture");
    double rate = 0;
    for (size_t i = 0; i < controls_.size(); ++i) {
        const Track& control = controls_.at(i) = openSetting(config, keyOf(i));
        if (control.isAbsent()) {
            if (i == 0) config.reject(keyOf(i), "is empty, and the reference needs a skeleton to follow");
            continue;
        }
        if (i > 0 && control.mediaAt(0).mediaType == MediaType::Poses)
            config.reject(keyOf(i), "holds poses, and not renders");
        if (control.frames() != controls_[0].frames()) {
            config.reject(keyOf(i), fmt::format("has {}, but the skeleton has {}",
                                                pluralize(control.frames(), "frame"), controls_[0].frames()));
        }
        if (rate == 0) rate = control.mediaAt(0).fps;
    }
    const auto* given = std::get_if<int64_t>(&config.value("sample.stride"));
    const int stride = given == nullptr ? strideFor(config, rate) : static_cast<int>(*given);
    frames_ = stridedRange(controls_[0].frames(), stride, static_cast<int>(config.integer("sample.frames")));
    fps_ = rate / stride;
}

PoseInputs SampleFiles::read(Size size) const {
    Size canvas = referenceSize();  // of the footage that the controls were made from, as well as is known
    for (const Track& control : controls_) {
        if (!control.isAbsent() && control.mediaAt(0).size.width > 0) canvas = control.mediaAt(0).size;
    }
    const auto picture = [&](Size wanted) {
        return reference_.read(std::array{0}, centerCropFraming(referenceSize(), wanted));
    };
    PoseInputs scene{picture(size), picture(glimpseSize(config_))};
    for (size_t i = 0; i < controls_.size(); ++i) {
        if (controls_.at(i).isAbsent()) continue;
        scene.controls.at(i) = controls_.at(i).read(frames_, centerCropFraming(canvas, size),
                                                    {canvas, config_.flag("data.draw_faces")});
    }
    return scene;
}

}  // namespace reelsmith::pose
