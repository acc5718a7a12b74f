#include "trainer/recipes/pose/sample_files.h"

#include "trainer/base/text/strings.h"
#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/dataset/sampling/random_resized_crop.h"

namespace reelsmith::pose {
namespace {

constexpr auto referenceKey = "sample.reference";

Track openTrack(const Config& config, const std::string& key) {
    const std::string& path = config.text(key);
    return path.empty() ? Track() : config.blame(key, [&] { return Track::open(path); });
}

}  // namespace

std::string sampleFileKey(size_t control) {
    return fmt::format("sample.{}", controlNames.at(control));
}

bool SampleFiles::areGiven(const Config& config) {
    return std::ranges::any_of(
        std::array<std::string, 4>{referenceKey, sampleFileKey(0), sampleFileKey(1), sampleFileKey(2)},
        [&](const std::string& key) { return !config.text(key).empty(); });
}

SampleFiles::SampleFiles(const Config& config, int vaeScaleFactor)
    : options_(PoseInputOptions::from(config)),
      name_(fs::path(config.text(referenceKey)).stem()),
      reference_(openTrack(config, referenceKey)) {
    if (reference_.isAbsent())
        config.reject(referenceKey, "is empty, and the controls need a picture of the person to animate");
    if (reference_.mediaAt(0).mediaType == MediaType::Poses)
        config.reject(referenceKey, "holds poses, and not a picture");
    double controlFps = 0;
    for (size_t i = 0; i < controls_.size(); ++i) {
        const std::string key = sampleFileKey(i);
        const Track& control = controls_.at(i) = openTrack(config, key);
        if (control.isAbsent()) {
            if (i == 0) config.reject(key, "is empty, and the reference needs a skeleton to follow");
            continue;
        }
        if (i > 0 && control.mediaAt(0).mediaType == MediaType::Poses)
            config.reject(key, "holds poses, and not renders");
        if (control.frames() != controls_[0].frames()) {
            config.reject(key, fmt::format("has {}, but the skeleton has {}",
                                           pluralize(control.frames(), "frame"), controls_[0].frames()));
        }
        if (controlFps == 0) controlFps = control.mediaAt(0).fps;
    }
    const auto* given = std::get_if<int64_t>(&config.value("sample.stride"));
    const int stride = given == nullptr ? options_.strideFor(controlFps) : static_cast<int>(*given);
    frames_ = stridedRange(controls_[0].frames(), stride, static_cast<int>(config.integer("sample.frames")));
    fps_ = controlFps / stride;
    Log silent;
    size_ = BucketShapes(config, {.sizeMultiple = vaeScaleFactor}, silent).sizeFor(referenceSize());
}

PoseInputs SampleFiles::read() const {
    Size canvas = referenceSize();  // of the video that the controls were extracted from, as far as is known
    for (const Track& control : controls_) {
        if (!control.isAbsent() && control.mediaAt(0).size.width > 0) canvas = control.mediaAt(0).size;
    }
    const auto readReference = [&](Size size) {
        return reference_.read(std::array{0}, centerCropFraming(referenceSize(), size));
    };
    PoseInputs inputs{readReference(size_), readReference(options_.encoderImageSize)};
    for (size_t i = 0; i < controls_.size(); ++i) {
        if (controls_.at(i).isAbsent()) continue;
        inputs.controls.at(i) =
            controls_.at(i).read(frames_, centerCropFraming(canvas, size_), {canvas, options_.drawsFaces});
    }
    return inputs;
}

}  // namespace reelsmith::pose
