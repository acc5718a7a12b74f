#include "trainer/recipes/pose/pose_source.h"

#include "trainer/media/decode/hidden_damage.h"
#include "trainer/media/decode/video_reader.h"

namespace reelsmith::pose {
namespace {

/// A random index below `count` other than `excluded`.
int randomIndexExcept(int excluded, int count, Seed seed) {
    return static_cast<int>((excluded + 1 + seed.randint(count - 1)) % count);
}

}  // namespace

void shuffleOneFrame(Frames& frames, Seed seed) {
    const auto target = static_cast<int>((seed / "target").randint(frames.count));
    if (target == 0) return;
    std::copy_n(frames.pixel(randomIndexExcept(target, frames.count, seed / "source"), 0, 0),
                frames.frameBytes(), frames.pixel(target, 0, 0));
}

PoseSourceOptions PoseSourceOptions::from(const Config& config) {
    return {PoseInputOptions::from(config), config.text("data.reference") == "first",
            config.real("train.pose_shuffle"), config.real("train.reference_dropout")};
}

PoseSource::PoseSource(const Config& config, Log& log, int vaeScaleFactor)
    : ClipSource(ClipDataset(config, log, {.sizeMultiple = vaeScaleFactor})),
      options_(PoseSourceOptions::from(config)),
      randomCrop_(config) {}

FrameRange PoseSource::frameRange(int64_t index) const {
    FrameRange result = ClipSource::frameRange(index);
    result.content = dataset().scanned(index).tracks->fingerprint();
    return result;
}

PoseSource::Selection PoseSource::select(const SampleRequest& request) const {
    const ScannedClip& clip = dataset().scanned(request.index);
    const int count = clip.tracks->isAlbum ? clip.tracks->pictures.frames() : clip.frames;
    const int reference =
        options_.referenceIsFirstFrame ? 0 : static_cast<int>((request.seed / "reference").randint(count));
    const bool isSingleFrame = dataset().buckets()[bucket(request.index)].frames == 1;
    Selection selection{
        clip.firstFrame + reference,
        isSingleFrame
            ? std::vector{clip.firstFrame + randomIndexExcept(reference, count, request.seed / "target")}
            : dataset().randomView(request.index, request.seed).frames,
        request.seed / "crop"};
    dataset().keepBefore(request.index, request.wholeFrames, selection.frames);
    dataset().keepBefore(request.index, request.wholeFrames, {&selection.reference, 1});
    return selection;
}

Framing PoseSource::framingFor(Size source, Size size, std::optional<Seed> cropSeed) const {
    return cropSeed ? randomCrop_(source, size, *cropSeed) : centerCropFraming(source, size);
}

PoseInputs PoseSource::read(int64_t index, const Selection& selection, Frames* video) const {
    const ClipTracks& tracks = *dataset().scanned(index).tracks;
    const Size size = dataset().buckets()[bucket(index)].size;
    const Size canvas = tracks.pictures.mediaAt(selection.frames[0]).size;
    const Framing framing = framingFor(canvas, size, selection.cropSeed);
    try {
        const Size stored = tracks.pictures.mediaAt(selection.reference).size;
        const Frames reference =
            tracks.pictures.read(std::array{selection.reference}, centerCropFraming(stored, stored));
        PoseInputs inputs{
            resizeAndCrop(reference, framingFor(stored, size, selection.cropSeed)),
            resizeAndCrop(reference, framingFor(stored, options_.encoderImageSize, selection.cropSeed))};
        for (size_t i = 0; i < tracks.controls.size(); ++i) {
            const Track& control = tracks.controls.at(i);
            if (!control.isAbsent())
                inputs.controls.at(i) =
                    control.read(selection.frames, framing, {canvas, options_.drawsFaces});
        }
        if (video != nullptr) *video = tracks.pictures.read(selection.frames, framing);
        return inputs;
    } catch (const HiddenDamage& damage) {
        throw DamagedClip(damage.what(), damage.wholeFrames());
    } catch (const BadInput& error) {
        throw BrokenClip(error.what());
    }
}

NamedTensors PoseSource::load(const SampleRequest& request) const {
    Frames video;
    PoseInputs inputs = read(request.index, select(request), &video);
    const double poseShuffle = request.globalBatchSeed ? options_.poseShuffle : 0;
    for (int64_t i = 0; Frames& control : inputs.controls) {
        const Seed seed = request.seed / "pose shuffle" / i++;
        if (control.count > 1 && seed.uniform() < poseShuffle) shuffleOneFrame(control, seed);
    }
    NamedTensors tensors{{"video", toBytes(video)},
                         {"controls", inputs.controlsAt(stridedRange(video.count, 1))},
                         {"encoder_image", toBytes(inputs.encoderImage)}};
    if (!request.globalBatchSeed ||
        (*request.globalBatchSeed / "reference dropout").uniform() >= options_.referenceDropout)
        tensors["reference"] = toBytes(inputs.reference);
    return tensors;
}

PoseInputs PoseSource::previewInputs(int64_t index, int maxFrames) const {
    const ScannedClip& clip = dataset().scanned(index);
    if (clip.tracks->isAlbum)
        return read(index, {0, {1 + (clip.tracks->pictures.frames() - 1) / 2}}, nullptr);
    Selection selection{clip.firstFrame,
                        stridedRange(clip.frames, options_.strideFor(clip.probe.media().fps), maxFrames)};
    for (int& frame : selection.frames) frame += clip.firstFrame;
    for (;;) {
        try {
            return read(index, selection, nullptr);
        } catch (const DamagedClip& damage) {
            const auto isLost = [&](int frame) { return frame >= damage.wholeFrames(); };
            if (std::erase_if(selection.frames, isLost) == 0 || selection.frames.empty()) throw;
        }
    }
}

}  // namespace reelsmith::pose
