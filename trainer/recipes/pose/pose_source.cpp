#include "trainer/recipes/pose/pose_source.h"

#include "trainer/media/decode/video_reader.h"

namespace reelsmith::pose {
namespace {

/// Any of `count` but `taken`.
int another(int taken, int count, Seed seed) {
    return static_cast<int>((taken + 1 + seed.randint(count - 1)) % count);
}

}  // namespace

void shuffleOneFrame(Frames& frames, Seed seed) {
    const auto target = static_cast<int>((seed / "target").randint(frames.count));
    if (target == 0) return;
    std::copy_n(frames.pixel(another(target, frames.count, seed / "source"), 0, 0), frames.frameBytes(),
                frames.pixel(target, 0, 0));
}

PoseSource::PoseSource(const Config& config, Log& log, int sizeMultiple)
    : ClipSource(ClipDataset(config, log, {.sizeMultiple = sizeMultiple})), config_(config), crop_(config) {}

FrameRange PoseSource::frameRange(int64_t index) const {
    FrameRange own = ClipSource::frameRange(index);
    own.content = dataset().scanned(index).tracks->fingerprint();
    return own;
}

PoseSource::Choice PoseSource::choose(const SampleRequest& request) const {
    const ScannedClip& clip = dataset().scanned(request.index);
    const int count = clip.tracks->isAlbum ? clip.tracks->pictures.frames() : clip.frames;
    const auto reference = config_.text("data.reference") == "first"
                               ? 0
                               : static_cast<int>((request.seed / "reference").randint(count));
    const bool isSingle = dataset().buckets()[bucket(request.index)].frames == 1;
    return {clip.firstFrame + reference,
            isSingle ? std::vector{clip.firstFrame + another(reference, count, request.seed / "target")}
                     : dataset().randomView(request.index, request.seed).frames,
            request.seed / "crop"};
}

Framing PoseSource::framingFor(Size picture, Size size, std::optional<Seed> seed) const {
    return seed ? crop_(picture, size, *seed) : centerCropFraming(picture, size);
}

PoseInputs PoseSource::read(int64_t index, const Choice& choice, Frames* video) const {
    const ClipTracks& tracks = *dataset().scanned(index).tracks;
    const Size size = dataset().buckets()[bucket(index)].size;
    const Size canvas = tracks.pictures.mediaAt(choice.frames[0]).size;
    const Framing framing = framingFor(canvas, size, choice.crop);
    try {
        const Size stored = tracks.pictures.mediaAt(choice.reference).size;
        const Frames reference =
            tracks.pictures.read(std::array{choice.reference}, centerCropFraming(stored, stored));
        PoseInputs scene{resizeAndCrop(reference, framingFor(stored, size, choice.crop)),
                         resizeAndCrop(reference, framingFor(stored, glimpseSize(config_), choice.crop))};
        for (size_t i = 0; i < tracks.controls.size(); ++i) {
            const Track& control = tracks.controls.at(i);
            if (!control.isAbsent())
                scene.controls.at(i) =
                    control.read(choice.frames, framing, {canvas, config_.flag("data.draw_faces")});
        }
        if (video != nullptr) *video = tracks.pictures.read(choice.frames, framing);
        return scene;
    } catch (const BadInput& error) {
        throw BrokenClip(error.what());
    }
}

NamedTensors PoseSource::load(const SampleRequest& request) const {
    Frames video;
    PoseInputs scene = read(request.index, choose(request), &video);
    const double chance = request.globalBatchSeed ? config_.real("train.pose_shuffle") : 0;
    for (int64_t i = 0; Frames& control : scene.controls) {
        const Seed seed = request.seed / "pose shuffle" / i++;
        if (control.count > 1 && seed.uniform() < chance) shuffleOneFrame(control, seed);
    }
    NamedTensors tensors{{"video", toBytes(video)},
                         {"controls", scene.controlsAt(stridedRange(video.count, 1))},
                         {"glimpse", toBytes(scene.encoderImage)}};
    if (!request.globalBatchSeed ||
        (*request.globalBatchSeed / "reference dropout").uniform() >= config_.real("train.reference_dropout"))
        tensors["reference"] = toBytes(scene.reference);
    return tensors;
}

PoseInputs PoseSource::example(int64_t index, int mostFrames) const {
    const ScannedClip& clip = dataset().scanned(index);
    if (clip.tracks->isAlbum)
        return read(index, {0, {1 + (clip.tracks->pictures.frames() - 1) / 2}}, nullptr);
    Choice choice{clip.firstFrame,
                  stridedRange(clip.frames, strideFor(config_, clip.probe.media().fps), mostFrames)};
    for (int& frame : choice.frames) frame += clip.firstFrame;
    return read(index, choice, nullptr);
}

}  // namespace reelsmith::pose
