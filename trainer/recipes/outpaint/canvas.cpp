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

/// Of [...,H,W,C].
Tensor partOf(const Tensor& pictures, const Box& box) {
    return pictures.narrow(-3, box.top, box.height).narrow(-2, box.left, box.width);
}

/// Along one side: the canvas's length, and where the clip starts.
std::pair<int, int> placeAlong(const Config& config, const char* lengthKey, const char* startKey, int clip,
                               const char* word) {
    const int canvas = config.integer(lengthKey) == 0 ? clip : static_cast<int>(config.integer(lengthKey));
    if (canvas < clip)
        config.reject(lengthKey,
                      fmt::format("is {}, but the clip is already {} pixels {}", canvas, clip, word));
    const auto* start = std::get_if<int64_t>(&config.value(startKey));
    if (start != nullptr && *start + clip > canvas) {
        config.reject(
            startKey,
            fmt::format("is {}, so a clip {} pixels {} would stick out of the canvas; the most is {}", *start,
                        clip, word, canvas - clip));
    }
    return {canvas, start != nullptr ? static_cast<int>(*start) : (canvas - clip) / 2};
}

}  // namespace

Canvas::Canvas(const Config& config, const Pipeline& model, Log& log) : config_(&config), model_(&model) {
    const fs::path file = config.text("sample.source");
    try {
        info_ = probeVideo(file);
    } catch (const BadInput& error) {
        config.reject("sample.source", fmt::format("cannot read {}: {}", file.string(), error.what()));
    }
    if (info_.damaged)
        log.warn(
            fmt::format("{} is damaged; {} can be read", file.string(), pluralize(info_.frames, "frame")));
    const auto wanted = static_cast<int>(config.integer("sample.frames"));
    frames_ = wanted == 0 ? info_.frames : std::min(wanted, info_.frames);

    const auto [width, left] = placeAlong(config, "sample.width", "sample.left", info_.size.width, "wide");
    const auto [height, top] = placeAlong(config, "sample.height", "sample.top", info_.size.height, "high");
    if (Size{width, height} == info_.size)
        config.reject("sample.width",
                      fmt::format("this or sample.height must be more than the clip's {}×{}", width, height));
    source_ = {left, top, info_.size.width, info_.size.height};

    const Shape trained = nominalClipShape(config, model.diffusion().needs());
    tile_ = {static_cast<int>(trained[2]), static_cast<int>(trained[1])};
    tileFrames_ = std::min(static_cast<int>(trained[0]), frames_);
    rounds_ = planRounds({width, height}, source_, tile_, config.real("sample.round_overlap"));
    log.info(fmt::format("{} of {} will grow from {}×{} to {}×{} in {}", pluralize(frames_, "frame"),
                         file.filename().string(), source_.width, source_.height, width, height,
                         pluralize(std::ssize(rounds_), "round")));
}

Tensor Canvas::Tile::in(const Tensor& latents) const {
    return partOf(latents.narrow(0, firstFrame, frames), latentBox);
}

Tensor Canvas::encodeOnGrey(const Known& known, const Box& area, Device device) const {
    const Box place = known.box.clippedTo(area);
    std::vector<Tensor> parts = known.bytes.split(Pipeline::framesAtOnce(area.height, area.width));
    for (Tensor& part : parts) {
        const Tensor padded = at::constant_pad_nd(
            toPixels(toDevice(part, device)),
            {0, 0, place.left, area.width - place.right(), place.top, area.height - place.bottom()});
        part = model_->encode(padded.unsqueeze(0)).mean[0] * model_->diffusion().scalingFactor();
    }
    return at::cat(parts);
}

std::vector<Canvas::Tile> Canvas::cutTiles(const Known& known, const Box& area, Pipeline::WindowInputs shared,
                                           const PreviewContext& context) const {
    const Tensor masked = encodeOnGrey(known, area, context.device);
    const Box anchor = known.box.clippedTo(area);
    const Tensor unknown =
        model_->unknownLatents(toDevice(maskOf(anchor, area.size()), context.device).unsqueeze(0));
    const auto step = static_cast<int>(model_->diffusion().reduction());
    const double overlap = config_->real("sample.tile_overlap");
    const Size size{tile_.width / step, tile_.height / step};

    std::vector<Tile> tiles;
    for (const int first : tileStarts(frames_, tileFrames_, overlap)) {
        context.throwIfInterrupted();
        if (const AnchorEncoder* encoder = model_->anchorEncoder())
            model_->describeAnchor(
                shared, encoder->ofClip(known.bytes.narrow(0, first, tileFrames_), context.device));
        for (const int top : tileStarts(area.height / step, size.height, overlap)) {
            for (const int left : tileStarts(area.width / step, size.width, overlap)) {
                Position position = positionOf({left * step, top * step, tile_.width, tile_.height}, anchor);
                if (config_->flag("sample.upstream_positions")) {  // a corner in latents, less one in pixels
                    position[0] = top - anchor.top;
                    position[1] = left - anchor.left;
                }
                Tile& tile = tiles.emplace_back(
                    Tile{first, tileFrames_, {left, top, size.width, size.height}, shared});
                OutpaintUNet::Conditions& conditions = tile.windows.conditions;
                conditions.unknown = partOf(unknown, tile.latentBox);
                conditions.masked = tile.in(masked).unsqueeze(0);
                conditions.position =
                    toDevice(at::tensor(at::IntArrayRef(position)), context.device).unsqueeze(0);
            }
        }
    }
    return tiles;
}

// A DDIM step is linear in the answer, so blending answers is blending the stepped tiles.
Tensor Canvas::blendAnswers(const std::vector<Tile>& tiles, const Tensor& noisy, int64_t timestep,
                            const PreviewContext& context) const {
    const Box& shape = tiles[0].latentBox;
    const Tensor weights = toDevice(
        tileWeights(tileFrames_, shape.height, shape.width, config_->flag("sample.upstream_positions")),
        noisy.device());
    const Tensor sum = at::zeros_like(noisy);
    const Tensor total = at::zeros_like(noisy);
    const auto groupSize = static_cast<size_t>(config_->integer("preview.batch_size"));
    for (size_t first = 0; first < tiles.size(); first += groupSize) {
        context.throwIfInterrupted();
        const auto group = std::span(tiles).subspan(first, std::min(groupSize, tiles.size() - first));
        std::vector<Tensor> rows;
        std::vector<Pipeline::WindowInputs> windows;
        for (const Tile& tile : group) {
            rows.push_back(tile.in(noisy));
            windows.push_back(tile.windows);
        }
        const Tensor answers =
            model_->predict(at::stack(rows), timestep, Pipeline::WindowInputs::joined(windows));
        for (int64_t row = 0; const Tile& tile : group) {
            tile.in(sum).addcmul_(answers[row++], weights);
            tile.in(total).add_(weights);
        }
    }
    return sum / total;
}

Canvas::Known Canvas::decodeAround(const Known& known, const Tensor& latents, const Box& area,
                                   const Box& goal) const {
    const Tensor share =
        toDevice(featherWeights(known.box, goal, static_cast<int>(config_->integer("sample.feather"))),
                 latents.device());
    const Tensor bytes = at::empty({frames_, goal.height, goal.width, 3}, at::kByte);
    const int64_t groupSize = Pipeline::framesAtOnce(area.height, area.width);
    for (int64_t first = 0; first < frames_; first += groupSize) {
        const auto group = [&](const Tensor& clip) { return clip.slice(0, first, first + groupSize); };
        const Tensor levels = ((model_->decode(group(latents)).nan_to_num() + 1) * 127.5).clamp(0, 255);
        partOf(levels, known.box.clippedTo(area))
            .lerp_(toDevice(group(known.bytes), latents.device()).to(at::kFloat), share);
        group(bytes).copy_(partOf(levels, goal.clippedTo(area)).round().to(at::kByte));
    }
    return {bytes, goal};
}

Frames Canvas::render(const Tensor& text, const Tensor& negative, Seed seed,
                      const PreviewContext& context) const {
    std::vector<int> numbers(frames_);
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto read = [&] {
        return readFrames(config_->text("sample.source"), info_, numbers,
                          Framing::centerCrop(info_.size, info_.size));
    };
    Known known{toBytes(config_->blame("sample.source", read)), source_};
    const Pipeline::WindowInputs shared{
        .conditions = {.text = text.unsqueeze(0),
                       .stride = toDevice(at::tensor({config_->integer("sample.stride")}), context.device)},
        .negative = negative.unsqueeze(0)};

    const StableDiffusionPipeline& diffusion = model_->diffusion();
    for (int64_t round = 0; const Box& goal : rounds_) {
        const Box area = workingArea(goal, tile_, static_cast<int>(diffusion.reduction()));
        const std::vector<Tile> tiles = cutTiles(known, area, shared, context);
        const auto denoiser = [&](const Tensor& noisy, int64_t timestep) {
            return blendAnswers(tiles, noisy[0], timestep, context).unsqueeze(0);
        };
        const Shape shape = diffusion.latentShape({frames_, area.height, area.width});
        known = decodeAround(known, model_->sample({seed / round++}, shape, context.device, denoiser)[0],
                             area, goal);
    }
    Frames result(frames_, known.box.size());
    std::memcpy(result.rgb.data(), known.bytes.const_data_ptr(), result.rgb.size());
    return result;
}

}  // namespace reelsmith::outpaint
