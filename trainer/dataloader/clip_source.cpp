#include "trainer/dataloader/clip_source.h"

#include <cstring>

#include "trainer/weights/files/tensor_file.h"

namespace reelsmith {

FrameRange ClipSource::frameRange(int64_t index) const {
    const Clip clip = dataset_.clip(index);
    return {clip.fingerprint, clip.firstFrame, clip.firstFrame + clip.frames};
}

std::vector<std::string> ClipSource::alternatives(int64_t index) const {
    const CaptionShuffle& shuffle = dataset_.captionShuffle();
    std::vector<std::string> captions;
    for (const std::string& caption : dataset_.clip(index).alternatives()) {
        for (int64_t order = 0; order < shuffle.orderCount(); ++order)
            captions.push_back(shuffle.apply(caption, order));
    }
    return captions;
}

std::string ClipSource::drawCaption(const SampleRequest& request) const {
    std::string caption = drawOne(dataset_.clip(request.index).alternatives(), request);
    if (!request.globalBatchSeed) return caption;
    const CaptionShuffle& shuffle = dataset_.captionShuffle();
    return shuffle.apply(std::move(caption), (request.seed / "caption order").randint(shuffle.orderCount()));
}

std::string ClipSource::sourceKey(int64_t index) const {
    const ScannedClip& clip = dataset_.scanned(index);
    if (*clip.source == defaultSourceOptions) return {};
    std::string key = fmt::format("{} {} {}", bucketName(bucket(index)), clip.source->weight,
                                  clip.source->isRegularisation);
    if (clip.mask == nullptr) return key;
    for (const TrackFile& file : clip.mask->files) key += fmt::format(" {}", file.probe.media.fingerprint);
    return key;
}

std::string ClipSource::bucketName(int bucket) const {
    const Bucket& shape = dataset_.buckets().at(bucket);
    return fmt::format("{}×{}×{}{}", shape.size.width, shape.size.height, shape.frames,
                       shape.encoded ? " latents" : "");
}

SampleSource::VariantCounts ClipSource::variantCounts(int64_t index) const {
    return {dataset_.viewCount(index), dataset_.variantCount(index)};
}

ClipView ClipSource::viewOf(const SampleRequest& request) const {
    ClipView view = dataset_.variant(request.index, request.seed);
    dataset_.keepBefore(request.index, request.wholeFrames, view.frames);
    return view;
}

std::string ClipSource::contentKey(const SampleRequest& request) const {
    return dataset_.clip(request.index).encoded ? "" : dataset_.contentKey(request.index, viewOf(request));
}

NamedTensors ClipSource::load(const SampleRequest& request) const {
    if (const Clip clip = dataset_.clip(request.index); clip.encoded) {
        dataset_.checkUnchanged(request.index);
        try {
            return TensorFile(clip.path).readAll();
        } catch (const BadInput& error) {
            throw BrokenClip(error.what());
        }
    }
    const ClipView cut = viewOf(request);
    const Size wanted = cut.framing.size;
    const auto area = [](Size size) { return size.width * size.height; };
    // A crop that is enlarged has fewer pixels to convert and to send as it is. One that shrinks has more.
    if (cut.region && (resizing_ == ResizeRule::OnDevice ||
                       (resizing_ == ResizeRule::WhereFaster && area(cut.region->size) < area(wanted)))) {
        return {{"video", toBytes(dataset_.read(request.index, {cut.frames, *cut.region}, request.reader))},
                {targetSizeKey, at::tensor({wanted.height, wanted.width})}};
    }
    return {{"video", toBytes(dataset_.read(request.index, cut, request.reader))}};
}

NamedTensors ClipSource::loadLossWeighting(const SampleRequest& request) const {
    const ScannedClip& clip = dataset_.scanned(request.index);
    NamedTensors tensors;
    if (clip.source->weight != 1)
        tensors[lossWeightKey] = at::tensor(static_cast<float>(clip.source->weight));
    if (clip.mask == nullptr) return tensors;
    const auto [count, size, values] = dataset_.readMask(request.index, viewOf(request));
    const Tensor& mask = tensors[lossMaskKey] = at::empty({count, size.height, size.width}, at::kByte);
    std::memcpy(mask.data_ptr(), values.data(), values.size());
    return tensors;
}

Tensor toBytes(const Frames& frames) {
    const Tensor video = at::empty({frames.count, frames.size.height, frames.size.width, 3}, at::kByte);
    std::memcpy(video.data_ptr(), frames.rgb.data(), frames.rgb.size());
    return video;
}

Tensor toPixels(const Tensor& bytes) {
    return bytes.to(at::kFloat) / 127.5 - 1;
}

Frames toFrames(const Tensor& pixels) {
    const Tensor bytes =
        ((pixels.nan_to_num() + 1) * 127.5).round().clamp(0, 255).to(at::kByte).cpu().contiguous();
    const auto side = [&](int dimension) { return static_cast<int>(bytes.size(dimension)); };
    Frames frames(side(0), {.width = side(2), .height = side(1)});
    std::memcpy(frames.rgb.data(), bytes.const_data_ptr(), frames.rgb.size());
    return frames;
}

Shape nominalClipShape(const Config& config, const ClipRequirements& needs) {
    Log silent;  // the dataset has already logged any rounding
    const BucketShapes shapes(config.with("data.aspects", TextList{}), needs, silent);
    return {shapes.lengths.front(), shapes.sizes.front().height, shapes.sizes.front().width};
}

}  // namespace reelsmith
