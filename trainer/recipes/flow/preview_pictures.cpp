#include "trainer/recipes/flow/preview_pictures.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/recipes/common/previews/examples.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::flow {
namespace {

constexpr auto firstPicturesKey = "preview.images";
constexpr auto lastPicturesKey = "preview.last_images";

Size frameSizeOf(const Shape& clip) {
    return {static_cast<int>(clip[2]), static_cast<int>(clip[1])};
}

/// Bytes [1,H,W,3], cropped at the centre as ComfyUI does. A video gives its first or last frame.
Tensor readPicture(const Config& config, const char* key, const std::string& file, Size size) try {
    const VideoInfo info = probeVideo(file);
    const std::array frame{std::string_view(key) == lastPicturesKey ? info.frames - 1 : 0};
    return toBytes(readFrames(file, info, frame, Framing::centerCrop(info.size, size)));
} catch (const BadInput& error) {
    config.reject(key, fmt::format("cannot read {}: {}", file, error.what()));
}

/// The first and the last frame of `video`, bytes [F,H,W,3].
Tensor endsOf(const Tensor& video, Size size) {
    const Frames ends = toFrames(toPixels(at::stack({video[0], video[-1]})));
    return toBytes(ends.size == size ? ends : resizeAndCrop(ends, Framing::centerCrop(ends.size, size)));
}

}  // namespace

PreviewPictures::PreviewPictures(const Config& config, const Pipeline& pipeline, Shape clipShape)
    : config_(config), pipeline_(&pipeline), clipShape_(std::move(clipShape)) {
    const VideoModel& model = *pipeline.model;
    const size_t first = config.list(firstPicturesKey).size();
    const size_t last = config.list(lastPicturesKey).size();
    if (first > 0 && keys().empty())
        config.reject(firstPicturesKey,
                      fmt::format("is for image-to-video, and {} takes only text", model.name()));
    if (last > 0 && !model.takesLastFrame())
        config.reject(lastPicturesKey,
                      fmt::format("is for first-last-frame models, and this is {}", model.name()));
    if (model.takesLastFrame() && last != first) {
        config.reject(lastPicturesKey, fmt::format("has {} pictures, and needs one for each of the {} in {}",
                                                   last, first, firstPicturesKey));
    }
    if (clipShape_[0] == 1 && (first > 0 || !pipeline.imageEncoders.empty())) {
        const bool isOwn = std::holds_alternative<int64_t>(config.value("preview.frames"));
        config.reject(isOwn ? "preview.frames" : "data.frames",
                      "gives stills, and image-to-video needs clips: the picture would be the whole result");
    }
}

TextList PreviewPictures::keys() const {
    if (pipeline_->model->takesLastFrame()) return {firstPicturesKey, lastPicturesKey};
    if (pipeline_->imageEncoders.empty() && !pipeline_->model->takesCleanFirstFrame()) return {};
    return {firstPicturesKey};
}

const Tensors& PreviewPictures::files() const {
    std::call_once(isRead_, [&] {
        const TextList& first = config_.list(firstPicturesKey);
        const TextList& last = config_.list(lastPicturesKey);
        const Size size = frameSizeOf(clipShape_);
        Tensors read(first.size());
        for (size_t i = 0; i < first.size(); ++i) {
            read[i] = readPicture(config_, firstPicturesKey, first[i], size);
            if (!last.empty())
                read[i] = at::cat({read[i], readPicture(config_, lastPicturesKey, last[i], size)});
        }
        files_ = std::move(read);
    });
    return files_;
}

void PreviewPictures::validate(int64_t prompts) const {
    const int64_t count = std::ssize(files());
    if (count <= 1 || count == prompts) return;
    config_.reject(
        firstPicturesKey,
        fmt::format("has {} pictures for {} prompts; give one for each, or one for all", count, prompts));
}

Tensor PreviewPictures::clipOf(int64_t prompt, Seed seed, const PreviewContext& context) const {
    const Tensor bytes = files().empty()
                             ? endsOf(loadExample(context.examples(), prompt, seed).second.at("video"),
                                      frameSizeOf(clipShape_))
                             : files()[prompt % std::ssize(files())];
    const Tensor ends = toPixels(toDevice(bytes, context.device));
    return at::cat({ends.slice(0, 0, 1).expand({clipShape_[0] - 1, -1, -1, -1}), ends.slice(0, -1)});
}

Conditioning PreviewPictures::encodeBatch(const PromptBatch& batch, const PreviewContext& context) const {
    const VideoVae& vae = *pipeline_->vae;
    std::map<std::string, Tensors> encodings;
    Tensors cleanFrames;
    for (int64_t row = 0; row < std::ssize(batch.prompts); ++row) {
        context.throwIfInterrupted();
        const Tensor clip = clipOf(batch.first + row, batch.seeds[row], context);
        for (const ImageEncoder& encoder : pipeline_->imageEncoders) {
            encoder.parameters->residency().ensureLoaded();
            encodings[encoder.name].push_back(encoder.encode(clip).to(at::kFloat));
        }
        if (pipeline_->model->takesCleanFirstFrame())
            cleanFrames.push_back(vae.normalize(vae.encode(clip.slice(0, 0, 1).unsqueeze(0))));
    }
    Conditioning conditioning;
    for (const auto& [name, rows] : encodings) conditioning.image[name] = at::stack(rows);
    if (!cleanFrames.empty()) conditioning.cleanFrames = at::cat(cleanFrames);
    return conditioning;
}

std::vector<Conditioning> PreviewPictures::encode(const std::vector<PromptBatch>& batches,
                                                  const PromptOptions& options,
                                                  const PreviewContext& context) const {
    pipeline_->vae->parameters().residency().ensureLoaded();
    std::vector<Conditioning> all(batches.size());
    if (pipeline_->imageEncoders.empty() && files().empty()) return all;
    std::vector<ParameterSet*> networks(pipeline_->imageEncoders.size());
    std::ranges::transform(pipeline_->imageEncoders, networks.begin(), &ImageEncoder::parameters);
    encodeThenUnload(networks, options, context.world, [&] {
        for (size_t b = 0; b < batches.size(); ++b) all[b] = encodeBatch(batches[b], context);
    });
    return all;
}

}  // namespace reelsmith::flow
