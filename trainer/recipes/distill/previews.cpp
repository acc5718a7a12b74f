#include "trainer/recipes/distill/previews.h"

#include "trainer/base/text/strings.h"
#include "trainer/config/values/list_values.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::distill {
namespace {

std::vector<int64_t> readLengths(const Config& config, const LatentFormat& format, Log& log) {
    constexpr double maxFrames = 1e7;
    std::vector<int64_t> lengths;
    for (const double asked : parseNumberList(config, "preview.lengths", 1, maxFrames)) {
        lengths.push_back(format.pixelFrames(format.latentFrames(static_cast<int64_t>(asked))));
        if (static_cast<double>(lengths.back()) != asked)
            log.warn(fmt::format("rendering {}, not {}: this model needs {}n+1",
                                 pluralize(lengths.back(), "frame"), asked, format.temporalCompression));
    }
    return lengths;
}

Tensor readFirstFrame(const fs::path& file, Size size) try {
    const VideoInfo info = probeVideo(file);
    return toBytes(readFrames(file, info, std::array{0}, Framing::centerCrop(info.size, size)));
} catch (const BadInput& error) {
    throw BadInput("{}: {}", file.string(), error.what());
}

}  // namespace

PreviewOptions PreviewOptions::from(const Config& config, const Shape& clipShape, const LatentFormat& format,
                                    Log& log) {
    PreviewOptions options{.prompts = PromptOptions::from(config),
                           .laterPrompts = config.list("preview.later_prompts"),
                           .lengths = readLengths(config, format, log),
                           .height = clipShape[1],
                           .width = clipShape[2],
                           .tileSize = config.integer("preview.tile"),
                           .rollout = RolloutOptions::from(config)};
    if (options.lengths.empty()) options.lengths.push_back(clipShape[0]);
    if (const std::string& file = config.text("sample.first_frame"); !file.empty()) {
        const Size size{static_cast<int>(options.width), static_cast<int>(options.height)};
        options.firstFrame = config.blame("sample.first_frame", [&] { return readFirstFrame(file, size); });
    }
    return options;
}

void Previews::render(const PreviewContext& context, ParameterSet& textEncoder) const {
    const std::vector<PromptBatch> batches = options_.prompts.batches(context.world);
    if (batches.empty()) return;
    Tensors texts;
    texts.reserve(batches.size());
    encodeThenUnload({&textEncoder}, options_.prompts, context.world, [&] {
        for (const PromptBatch& batch : batches) texts.push_back(embed(batch, context));
    });

    vae_.parameters().residency().ensureLoaded();
    Tensor firstLatent;
    if (options_.firstFrame.defined())
        firstLatent =
            vae_.normalize(vae_.encode(toPixels(toDevice(options_.firstFrame, context.device)).unsqueeze(0)));
    for (size_t b = 0; b < batches.size(); ++b) {
        for (const int64_t length : options_.lengths)
            renderBatch(batches[b], texts[b], length, firstLatent, context);
    }
}

Tensor Previews::embed(const PromptBatch& batch, const PreviewContext& context) const {
    const Tensor first = encodePrompts(batch.prompts, context.embed);
    if (options_.laterPrompts.empty()) return first.unsqueeze(0);
    TextList later(batch.prompts.size());
    for (int64_t row = 0; row < std::ssize(later); ++row) later[row] = laterPromptOf(batch, row);
    return at::stack({first, encodePrompts(later, context.embed)});
}

const std::string& Previews::laterPromptOf(const PromptBatch& batch, int64_t row) const {
    const TextList& later = options_.laterPrompts;
    return batch.first + row < std::ssize(later) ? later[batch.first + row] : batch.prompts[row];
}

std::string Previews::captionOf(const PromptBatch& batch, int64_t row, int64_t length) const {
    std::string caption = batch.prompts[row];
    if (laterPromptOf(batch, row) != caption) caption += " → " + laterPromptOf(batch, row);
    return options_.lengths.size() == 1 ? caption
                                        : fmt::format("{} ({})", caption, pluralize(length, "frame"));
}

// Videos are handed on one after another, so all but the batch's first wait as latents.
void Previews::renderBatch(const PromptBatch& batch, const Tensor& text, int64_t length,
                           const Tensor& firstLatent, const PreviewContext& context) const {
    const Shape shape = vae_.latentShape({length, options_.height, options_.width});
    const auto noise = [&](const std::string& name, int64_t frames) {
        return randnPerSample(batch.seeds, name, {frames, shape[1], shape[2], shape[3]}, context.device);
    };
    Rollout rollout(generator_, schedule_, options_.rollout, {text, options_.rollout.switchFrame(shape[0])},
                    noise);

    std::optional<StreamingDecoder> decoder;
    const auto emit = [&](int64_t row, const Tensor& chunk) {
        for (const Tensor& latent : chunk.narrow(0, row, 1).split(1, 1)) {
            context.throwIfInterrupted();
            const bool isFirst = !decoder;
            if (isFirst) decoder.emplace(vae_, options_.tileSize);
            const Frames frames = toFrames(decoder->decode(latent)[0]);
            isFirst ? context.sink(captionOf(batch, row, length), frames) : context.extend(frames);
        }
    };
    const int64_t rows = std::ssize(batch.prompts);
    Tensors waiting;
    const auto append = [&](const Tensor& chunk) {
        emit(0, chunk);
        if (rows > 1) waiting.push_back(chunk);
    };
    if (firstLatent.defined()) {
        const Tensor first = firstLatent.expand({rows, -1, -1, -1, -1});
        rollout.beginWith(first);
        append(first);
    }
    for (const int64_t frames : options_.rollout.chunkLengths(shape[0] - (firstLatent.defined() ? 1 : 0)))
        append(rollout.next(frames, std::ssize(schedule_.timesteps()) - 1));
    for (int64_t row = 1; row < rows; ++row) {
        decoder.reset();
        for (const Tensor& chunk : waiting) emit(row, chunk);
    }
}

}  // namespace reelsmith::distill
