#include "trainer/recipes/outpaint/canvas.h"

#include <cstring>
#include <numeric>

#include "trainer/base/text/strings.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/recipes/outpaint/tiling.h"
#include "trainer/recipes/outpaint/window_source.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

/// A view of `images` [...,H,W,C].
Tensor cropTo(const Tensor& images, const Box& box) {
    return images.narrow(-3, box.top, box.height).narrow(-2, box.left, box.width);
}

/// Along one axis: the canvas's length, and where the clip starts.
std::pair<int, int> readCanvasAxis(const Config& config, const char* lengthKey, const char* startKey,
                                   int clip, const char* adjective) {
    const auto length = static_cast<int>(config.integer(lengthKey));
    const int canvas = length == 0 ? clip : length;
    if (canvas < clip)
        config.reject(lengthKey,
                      fmt::format("is {}, but the clip is already {} pixels {}", canvas, clip, adjective));
    const auto* start = std::get_if<int64_t>(&config.value(startKey));
    if (start != nullptr && *start + clip > canvas) {
        config.reject(
            startKey,
            fmt::format("is {}, so a clip {} pixels {} would stick out of the canvas; the most is {}", *start,
                        clip, adjective, canvas - clip));
    }
    return {canvas, start != nullptr ? static_cast<int>(*start) : (canvas - clip) / 2};
}

}  // namespace

CanvasOptions CanvasOptions::from(const Config& config) {
    return {.source = config.text("sample.source"),
            .maxFrames = static_cast<int>(config.integer("sample.frames")),
            .frameStride = config.integer("sample.stride"),
            .roundOverlap = config.real("sample.round_overlap"),
            .tileOverlap = config.real("sample.tile_overlap"),
            .tileBatchSize = config.integer("preview.batch_size"),
            .featherPixels = static_cast<int>(config.integer("sample.feather")),
            .upstreamPositions = config.flag("sample.upstream_positions")};
}

Canvas::Canvas(const Config& config, const Pipeline& pipeline, Log& log)
    : config_(&config), pipeline_(&pipeline), options_(CanvasOptions::from(config)) {
    const fs::path& file = options_.source;
    try {
        info_ = probeVideo(file);
    } catch (const BadInput& error) {
        config.reject("sample.source", fmt::format("cannot read {}: {}", file.string(), error.what()));
    }
    if (info_.damaged)
        log.warn(
            fmt::format("{} is damaged; {} can be read", file.string(), pluralize(info_.frames, "frame")));
    frames_ = options_.maxFrames == 0 ? info_.frames : std::min(options_.maxFrames, info_.frames);

    const auto [width, left] =
        readCanvasAxis(config, "sample.width", "sample.left", info_.size.width, "wide");
    const auto [height, top] =
        readCanvasAxis(config, "sample.height", "sample.top", info_.size.height, "high");
    if (Size{width, height} == info_.size)
        config.reject("sample.width",
                      fmt::format("this or sample.height must be more than the clip's {}×{}", width, height));
    sourceBox_ = {left, top, info_.size.width, info_.size.height};

    const Shape trained = nominalClipShape(config, pipeline.base().clipRequirements());
    tileSize_ = {static_cast<int>(trained[2]), static_cast<int>(trained[1])};
    tileFrames_ = std::min(static_cast<int>(trained[0]), frames_);
    rounds_ = planRounds({width, height}, sourceBox_, tileSize_, options_.roundOverlap);
    log.info(fmt::format("{} of {} will grow from {}×{} to {}×{} in {}", pluralize(frames_, "frame"),
                         file.filename().string(), sourceBox_.width, sourceBox_.height, width, height,
                         pluralize(std::ssize(rounds_), "round")));
}

Tensor Canvas::Tile::crop(const Tensor& latents) const {
    return cropTo(latents.narrow(0, firstFrame, frames), latentBox);
}

Tensor Canvas::encodeMasked(const KnownRegion& known, const Box& area, Device device) const {
    const Box box = known.box.clippedTo(area);
    std::vector<Tensor> slices = known.bytes.split(Pipeline::vaeSliceFrames(area.height, area.width));
    for (Tensor& slice : slices) {
        const Tensor padded = at::constant_pad_nd(
            toPixels(toDevice(slice, device)),
            {0, 0, box.left, area.width - box.right(), box.top, area.height - box.bottom()});
        slice = pipeline_->encode(padded.unsqueeze(0)).mean[0] * pipeline_->base().latentScalingFactor();
    }
    return at::cat(slices);
}

std::vector<Canvas::Tile> Canvas::makeTiles(const KnownRegion& known, const Box& area, WindowInputs shared,
                                            const PreviewContext& context) const {
    const Tensor maskedLatents = encodeMasked(known, area, context.device);
    const Box anchor = known.box.clippedTo(area);
    const Tensor mask =
        pipeline_->latentMask(toDevice(boxMask(anchor, area.size()), context.device).unsqueeze(0));
    const auto scale = static_cast<int>(pipeline_->base().vaeScaleFactor());
    const Size size{tileSize_.width / scale, tileSize_.height / scale};

    std::vector<Tile> tiles;
    for (const int first : tileStarts(frames_, tileFrames_, options_.tileOverlap)) {
        context.throwIfInterrupted();
        if (const AnchorEncoder* encoder = pipeline_->anchorEncoder())
            pipeline_->setAnchor(
                shared, encoder->encodeClip(known.bytes.narrow(0, first, tileFrames_), context.device));
        for (const int top : tileStarts(area.height / scale, size.height, options_.tileOverlap)) {
            for (const int left : tileStarts(area.width / scale, size.width, options_.tileOverlap)) {
                Position position =
                    positionOf({left * scale, top * scale, tileSize_.width, tileSize_.height}, anchor);
                if (options_
                        .upstreamPositions) {  // the tile's corner in latents minus the anchor's in pixels
                    position[0] = top - anchor.top;
                    position[1] = left - anchor.left;
                }
                Tile& tile = tiles.emplace_back(
                    Tile{first, tileFrames_, {left, top, size.width, size.height}, shared});
                OutpaintUNet::Conditions& conditions = tile.inputs.conditions;
                conditions.unknown = cropTo(mask, tile.latentBox);
                conditions.masked = tile.crop(maskedLatents).unsqueeze(0);
                conditions.position =
                    toDevice(at::tensor(at::IntArrayRef(position)), context.device).unsqueeze(0);
            }
        }
    }
    return tiles;
}

// A DDIM step is linear in the prediction, so blending predictions equals blending the stepped tiles.
Tensor Canvas::predictTiled(const std::vector<Tile>& tiles, const Tensor& latents, int64_t timestep,
                            const PreviewContext& context) const {
    const Box& box = tiles[0].latentBox;
    const Tensor weights = toDevice(
        tileWeights(tileFrames_, box.height, box.width, options_.upstreamPositions), latents.device());
    const Tensor weightedSum = at::zeros_like(latents);
    const Tensor totalWeight = at::zeros_like(latents);
    const auto batchSize = static_cast<size_t>(options_.tileBatchSize);
    for (size_t first = 0; first < tiles.size(); first += batchSize) {
        context.throwIfInterrupted();
        const auto batch = std::span(tiles).subspan(first, std::min(batchSize, tiles.size() - first));
        std::vector<Tensor> samples;
        std::vector<WindowInputs> inputs;
        for (const Tile& tile : batch) {
            samples.push_back(tile.crop(latents));
            inputs.push_back(tile.inputs);
        }
        const Tensor modelPred = pipeline_->predict(at::stack(samples), timestep, WindowInputs::cat(inputs));
        for (int64_t i = 0; const Tile& tile : batch) {
            tile.crop(weightedSum).addcmul_(modelPred[i++], weights);
            tile.crop(totalWeight).add_(weights);
        }
    }
    return weightedSum / totalWeight;
}

Canvas::KnownRegion Canvas::decodeAndPaste(const KnownRegion& known, const Tensor& latents, const Box& area,
                                           const Box& target) const {
    const Tensor alpha =
        toDevice(featherWeights(known.box, target, options_.featherPixels), latents.device());
    const Tensor bytes = at::empty({frames_, target.height, target.width, 3}, at::kByte);
    const int64_t sliceFrames = Pipeline::vaeSliceFrames(area.height, area.width);
    for (int64_t first = 0; first < frames_; first += sliceFrames) {
        const auto slice = [&](const Tensor& clip) { return clip.slice(0, first, first + sliceFrames); };
        const Tensor decoded = ((pipeline_->decode(slice(latents)).nan_to_num() + 1) * 127.5).clamp(0, 255);
        cropTo(decoded, known.box.clippedTo(area))
            .lerp_(toDevice(slice(known.bytes), latents.device()).to(at::kFloat), alpha);
        slice(bytes).copy_(cropTo(decoded, target.clippedTo(area)).round().to(at::kByte));
    }
    return {bytes, target};
}

Frames Canvas::render(const Tensor& promptEmbeds, const Tensor& negativePromptEmbeds, Seed seed,
                      const PreviewContext& context) const {
    std::vector<int> indices(frames_);
    std::iota(indices.begin(), indices.end(), 0);
    const auto read = [&] {
        return readFrames(options_.source, info_, indices, Framing::centerCrop(info_.size, info_.size));
    };
    KnownRegion known{toBytes(config_->blame("sample.source", read)), sourceBox_};
    const WindowInputs shared{
        .conditions = {.text = promptEmbeds.unsqueeze(0),
                       .stride = toDevice(at::tensor({options_.frameStride}), context.device)},
        .negativePromptEmbeds = negativePromptEmbeds.unsqueeze(0)};

    const StableDiffusionPipeline& base = pipeline_->base();
    for (int64_t round = 0; const Box& target : rounds_) {
        const Box area = paddedArea(target, tileSize_, static_cast<int>(base.vaeScaleFactor()));
        const std::vector<Tile> tiles = makeTiles(known, area, shared, context);
        const auto predict = [&](const Tensor& latents, int64_t timestep) {
            return predictTiled(tiles, latents[0], timestep, context).unsqueeze(0);
        };
        const SamplingNoise noise{
            {seed / round++}, base.latentShape({frames_, area.height, area.width}), context.device};
        known = decodeAndPaste(known, pipeline_->denoise(noise, predict)[0], area, target);
    }
    Frames result(frames_, known.box.size());
    std::memcpy(result.rgb.data(), known.bytes.const_data_ptr(), result.rgb.size());
    return result;
}

}  // namespace reelsmith::outpaint
