#include "trainer/recipes/distill/previews.h"

#include "trainer/base/text/strings.h"
#include "trainer/config/list_values.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/recipes/distill/dmd.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::distill {
namespace {

constexpr double mostFrames = 1e7;

std::vector<int64_t> readLengths(const Config& config, const LatentFormat& vae, Log& log) {
    constexpr auto key = "preview.lengths";
    std::vector<int64_t> lengths;
    for (const double asked : parseNumberList(config, key, 1, mostFrames)) {
        lengths.push_back(1 + (vae.latentFrames(static_cast<int64_t>(asked)) - 1) * vae.temporalCompression);
        if (static_cast<double>(lengths.back()) != asked)
            log.warn(fmt::format("rendering {}, not {}: this model needs {}n+1",
                                 pluralize(lengths.back(), "frame"), asked, vae.temporalCompression));
    }
    return lengths;
}

Tensor readFirstPicture(const fs::path& file, Size size) try {
    const VideoInfo info = probeVideo(file);
    return toBytes(readFrames(file, info, std::array{0}, Framing::centerCrop(info.size, size)));
} catch (const BadInput& error) {
    throw BadInput("{}: {}", file.string(), error.what());
}

}  // namespace

Previews::Previews(const Config& config, const SanaTransformer& generator, const Schedule& schedule,
                   VideoCodec& codec, Shape pixels, Log& log)
    : config_(config),
      generator_(generator),
      schedule_(schedule),
      codec_(codec),
      pixels_(std::move(pixels)),
      lengths_(readLengths(config, codec.sizes().latentFormat(), log)) {
    if (lengths_.empty()) lengths_.push_back(pixels_[0]);
    if (const std::string& file = config.text("sample.first_frame"); !file.empty()) {
        const Size size{static_cast<int>(pixels_[2]), static_cast<int>(pixels_[1])};
        firstPicture_ = config.blame("sample.first_frame", [&] { return readFirstPicture(file, size); });
    }
}

void Previews::render(const PreviewContext& context, ParameterSet& textEncoder) const {
    const std::vector<PromptBatch> groups = PromptBatch::of(config_, context.world);
    if (groups.empty()) return;
    Tensors texts;
    texts.reserve(groups.size());
    encodeThenUnload(textEncoder, config_, context.world, [&] {
        for (const PromptBatch& group : groups) texts.push_back(embed(group, context));
    });

    codec_.parameters().residency().ensureLoaded();
    Tensor firstFrame;
    if (firstPicture_.defined())
        firstFrame =
            codec_.normalised(codec_.encode(toPixels(toDevice(firstPicture_, context.device)).unsqueeze(0)));
    for (size_t g = 0; g < groups.size(); ++g) {
        for (const int64_t length : lengths_) renderGroup(groups[g], texts[g], length, firstFrame, context);
    }
}

Tensor Previews::embed(const PromptBatch& group, const PreviewContext& context) const {
    const Tensor first = encodePrompts(group.prompts, context.embed);
    if (config_.list("preview.later_prompts").empty()) return first.unsqueeze(0);
    TextList later(group.prompts.size());
    for (int64_t row = 0; row < std::ssize(later); ++row) later[row] = laterPromptOf(group, row);
    return at::stack({first, encodePrompts(later, context.embed)});
}

const std::string& Previews::laterPromptOf(const PromptBatch& group, int64_t row) const {
    const TextList& later = config_.list("preview.later_prompts");
    return group.first + row < std::ssize(later) ? later[group.first + row] : group.prompts[row];
}

std::string Previews::captionOf(const PromptBatch& group, int64_t row, int64_t length) const {
    std::string caption = group.prompts[row];
    if (laterPromptOf(group, row) != caption) caption += " → " + laterPromptOf(group, row);
    return lengths_.size() == 1 ? caption : fmt::format("{} ({})", caption, pluralize(length, "frame"));
}

// Videos are handed on one after another, so all but the group's first wait as latents.
void Previews::renderGroup(const PromptBatch& group, const Tensor& text, int64_t length,
                           const Tensor& firstFrame, const PreviewContext& context) const {
    const Shape shape = codec_.latentShape({length, pixels_[1], pixels_[2]});
    const auto noise = [&](const std::string& name, int64_t frames) {
        return randnPerSample(group.seeds, name, {frames, shape[1], shape[2], shape[3]}, context.device);
    };
    Rollout rollout(generator_, schedule_, config_, {text, switchFrame(config_, shape[0])}, noise);

    std::optional<VideoCodec::Stream> stream;
    const auto show = [&](int64_t row, const Tensor& chunk) {
        for (const Tensor& latent : chunk.narrow(0, row, 1).split(1, 1)) {
            context.throwIfInterrupted();
            const bool begins = !stream;
            if (begins) stream.emplace(codec_, config_.integer("preview.tile"));
            const Frames frames = toFrames(stream->decode(latent)[0]);
            begins ? context.sink(captionOf(group, row, length), frames) : context.extend(frames);
        }
    };
    const int64_t rows = std::ssize(group.prompts);
    Tensors waiting;
    const auto take = [&](const Tensor& chunk) {
        show(0, chunk);
        if (rows > 1) waiting.push_back(chunk);
    };
    if (firstFrame.defined()) {
        const Tensor first = firstFrame.expand({rows, -1, -1, -1, -1});
        rollout.beginWith(first);
        take(first);
    }
    for (const int64_t frames : Rollout::chunksOf(shape[0] - (firstFrame.defined() ? 1 : 0), config_))
        take(rollout.next(frames, std::ssize(schedule_.steps()) - 1));
    for (int64_t row = 1; row < rows; ++row) {
        stream.reset();
        for (const Tensor& chunk : waiting) show(row, chunk);
    }
}

}  // namespace reelsmith::distill
