#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/models/sana/original_layout.h"
#include "trainer/recipes/catalog/requirements.h"
#include "trainer/recipes/common/video/components.h"
#include "trainer/recipes/common/video/encoders.h"
#include "trainer/recipes/common/video/lora.h"
#include "trainer/recipes/distill/dmd.h"
#include "trainer/recipes/distill/generator.h"
#include "trainer/recipes/distill/previews.h"
#include "trainer/recipes/distill/prompt_source.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/files/torch_writer.h"

namespace reelsmith::distill {
namespace {

// The embeddings of a sample, besides that of its prompt. A teacher of the generator's family shares that.
constexpr auto laterName = "later_embedding";
constexpr auto teacherName = "teacher_embedding";
constexpr auto teacherLaterName = "teacher_later_embedding";

struct DistillOptions {
    DmdOptions dmd;
    LoraOptions lora;
    std::string dataPath;
    bool hasLaterPrompts = false;
    std::string teacherNegativePrompt;
    int64_t maxRolloutFrames = 0;  ///< before encoding
    int64_t criticUpdates = 1;     ///< for each of the generator's
    bool exportsOriginalLayout = false;

    static DistillOptions from(const Config& config) {
        return {.dmd = DmdOptions::from(config),
                .lora = LoraOptions::from(config),
                .dataPath = config.text("data.path"),
                .hasLaterPrompts = !config.text("data.later_prompts").empty(),
                .teacherNegativePrompt = config.text("teacher.negative_prompt"),
                .maxRolloutFrames = config.integer("rollout.most_frames"),
                .criticUpdates = config.integer("critic.updates"),
                .exportsOriginalLayout = config.text("export.layout") == "original"};
    }
};

/// [F,H,W], snapped to what the model takes.
Shape snappedClipShape(const Config& config, const FamilySpec& family, const VideoVae& vae, Log& log) {
    const BucketShapes shapes(config, videoClipRequirements(family, vae.format()), log);
    return {shapes.lengths.front(), shapes.sizes.front().height, shapes.sizes.front().width};
}

/// [S,B,T,D]
Tensor stackPrompts(const Batch& batch, const std::string& first, const std::string& later) {
    const Tensor& text = batch.tensors.at(first);
    return batch.tensors.contains(later) ? at::stack({text, batch.tensors.at(later)}) : text.unsqueeze(0);
}

class Distillation : public Recipe {
public:
    Distillation(const Config& config, const VideoComponents& student, const VideoComponents& teacher,
                 Log& log)
        : options_(DistillOptions::from(config)),
          model_(student.model()),
          schedule_(config),
          vae_(student.openVae()),
          textEncoder_(student.openTextEncoder()),
          teacherTextEncoder_(isOfGeneratorFamily(*teacher.model()) ? nullptr : teacher.openTextEncoder()),
          clipShape_(snappedClipShape(config, model_->family().spec(), *vae_, log)),
          latentShape_(vae_->latentShape(clipShape_)),
          maxFrames_(vae_->format().latentFrames(options_.maxRolloutFrames)),
          generator_(injectTransformerAdapters(generatorParameters_, options_.lora, model_->family()),
                     model_->sizes()),
          critic_(model_->makeTransformer(
              injectTransformerAdapters(criticParameters_, options_.lora, model_->family()))),
          teacher_(teacher.model()->makeTransformer(Weights(teacherParameters_))),
          dmd_({generator_, *critic_, *teacher_, std::bind_front(&Distillation::reencodeLastFrame, this)},
               schedule_, options_.dmd, latentShape_[0]),
          previews_(PreviewOptions::from(config, clipShape_, vae_->format(), log), generator_, schedule_,
                    *vae_) {
        validate(config, teacher);
        student.bindTransformer(generatorParameters_, {.setting = "model.generator"});
        student.bindTransformer(criticParameters_, {.setting = "critic.path", .role = "critic"});
        teacher.bindTransformer(teacherParameters_, {.role = "teacher"});
        prepareLoraTraining(config, options_.lora, {generatorLora_}, log);
        LoraOptions criticLora = options_.lora;
        criticLora.initialWeights.clear();
        prepareLoraTraining(config, criticLora, {transformerLoraModel(criticParameters_, model_->family())},
                            log);
    }

    std::vector<Network> networks() override {
        std::vector<Network> all{
            {"generator", &generatorParameters_, true},
            {"critic", &criticParameters_, true, /*usesEma=*/false, /*usedInPreviews=*/false},
            {.name = "teacher", .parameters = &teacherParameters_, .trains = false, .usedInPreviews = false},
            {"text_encoder", &textEncoder_->parameters(), false},
            {"vae", &vae_->parameters(), false}};
        if (teacherTextEncoder_)
            all.push_back({"teacher_text_encoder", &teacherTextEncoder_->parameters(), false});
        return all;
    }

    Encoders encoders() const override {
        Encoders encoders{.list = {promptEncoder(textEmbeddingName, *textEncoder_)},
                          .tokenizeCaption = std::bind_front(&TextEncoder::tokenize, textEncoder_.get()),
                          .decoder = hasLongRollouts() ? nullptr : &vae_->parameters(),
                          .embedsFirst = true};
        for (const TextList& prompts :
             {previews_.options().prompts.prompts, previews_.options().laterPrompts}) {
            for (const std::string& prompt : prompts)
                encoders.previewTexts.emplace_back(textEmbeddingName, prompt);
        }
        const auto laterPrompt = [](const SampleSource& source, int64_t index) {
            return dynamic_cast<const PromptSource&>(source).laterPrompt(index);
        };
        std::vector<CachedEncoder>& list = encoders.list;
        if (options_.hasLaterPrompts) list.push_back(promptEncoder(laterName, *textEncoder_, laterPrompt));
        if (teacherTextEncoder_) {
            list.push_back(
                promptEncoder(teacherName, *teacherTextEncoder_, std::mem_fn(&SampleSource::caption)));
            if (options_.hasLaterPrompts)
                list.push_back(promptEncoder(teacherLaterName, *teacherTextEncoder_, laterPrompt));
        }
        list.push_back(negativePromptEncoder(
            teacherTextEncoder_ ? *teacherTextEncoder_ : *textEncoder_,
            [this](const SampleSource&, int64_t) { return options_.teacherNegativePrompt; }));
        return encoders;
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const bool isValidation = config.text("data.path") != options_.dataPath;
        return std::make_unique<PromptSource>(isValidation ? config.with("data.later_prompts", "") : config,
                                              latentShape_, log);
    }

    std::vector<Update> updates() const override {
        return {{.name = "critic",
                 .networks = {"critic"},
                 .losses =
                     [this](const Batch& batch) {
                         return dmd_.criticLosses(inputsOf(batch), draw(batch, "critic"));
                     },
                 .section = "critic",
                 .costDraws = std::bind_front(&Distillation::costDraws, this, "critic")},
                {.name = "generator",
                 .networks = {"generator"},
                 .losses =
                     [this](const Batch& batch) {
                         return dmd_.generatorLosses(inputsOf(batch), draw(batch, "generator"));
                     },
                 .every = options_.criticUpdates,
                 .costDraws = std::bind_front(&Distillation::costDraws, this, "generator")}};
    }

    void preview(const PreviewContext& context) const override {
        previews_.render(context, textEncoder_->parameters());
    }

    bool loadsForExport() const override { return false; }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (options_.lora.exportsAdapters())
            return exportTransformerLora(folder, options_.lora, model_->family(), {generatorLora_}, type);
        if (!options_.exportsOriginalLayout)
            return model_->exportDiffusers(folder / "transformer", generatorParameters_, type);
        NamedTensors tensors;
        for (auto& [key, tensor] : sana::originalStateDict(generatorParameters_, type))
            tensors["model." + key] = std::move(tensor);
        writeTorchCheckpoint(folder / "model.pt", tensors, "generator");
    }

private:
    bool hasLongRollouts() const { return dmd_.longestRollout(maxFrames_) > latentShape_[0]; }

    void validate(const Config& config, const VideoComponents& teacher) const {
        const TransformerSizes& own = model_->sizes();
        const TransformerSizes& teachers = teacher.model()->sizes();
        if (teachers.latentChannels != own.latentChannels)
            config.reject("teacher.path",
                          fmt::format("takes latents of {} channels, and the generator makes {}",
                                      teachers.latentChannels, own.latentChannels));
        if (teacher.model()->denoisers().size() > 1 || !teacher.openImageEncoders(*vae_).empty())
            config.reject("teacher.path", "must be a text-to-video model with one transformer");
        if (!teacherTextEncoder_ && teachers.textWidth != own.textWidth)
            config.reject("teacher.path", fmt::format("takes text {} wide, and the text encoder gives {}",
                                                      teachers.textWidth, own.textWidth));
        for (const char* key : {"teacher.text_encoder", "teacher.tokenizer"}) {
            if (!teacherTextEncoder_ && !config.text(key).empty())
                config.reject(
                    key,
                    fmt::format("is for a teacher of another family; a {} teacher shares the generator's",
                                model_->family().spec().name));
        }
        if (hasLongRollouts() && latentShape_[0] < 2)
            config.reject("data.frames", "leaves nothing of a long rollout to judge");
    }

    Dmd::Inputs inputsOf(const Batch& batch) const {
        Dmd::Inputs inputs{.text = stackPrompts(batch, textEmbeddingName, laterName),
                           .teacherNegative = batch.tensors.at(negativeEmbeddingName).unsqueeze(0)};
        inputs.teacherText =
            teacherTextEncoder_ ? stackPrompts(batch, teacherName, teacherLaterName) : inputs.text;
        if (batch.tensors.contains(firstFrameName)) inputs.firstFrame = batch.tensors.at(firstFrameName);
        return inputs;
    }

    Dmd::Draws draw(const Batch& batch, std::string_view update) const {
        const Seed globalBatchSeed = batch.globalBatchSeed / update;
        std::vector<Seed> seeds = batch.seeds;
        for (Seed& seed : seeds) seed = seed / update;
        const int64_t frames = batch.isWorstCase ? dmd_.longestRollout(maxFrames_)
                                                 : dmd_.drawLength(globalBatchSeed, maxFrames_);
        Dmd::Draws draws = dmd_.draw(globalBatchSeed, seeds, frames, batch.tensors.contains(firstFrameName));
        draws.noise = [this, seeds, device = batch.tensors.at(textEmbeddingName).device()](
                          const std::string& name, int64_t length) {
            return randnPerSample(seeds, name, {length, latentShape_[1], latentShape_[2], latentShape_[3]},
                                  device);
        };
        return draws;
    }

    /// Where each chunk's denoising stops, and the rollout's length.
    std::vector<int64_t> costDraws(std::string_view update, const Batch& batch) const {
        Dmd::Draws draws = draw(batch, update);
        draws.exitSteps.push_back(draws.frames);
        return std::move(draws.exitSteps);
    }

    Tensor reencodeLastFrame(const Tensor& latents) const {
        StreamingDecoder decoder(*vae_, /*tileSize=*/0);
        Tensor pixels;
        for (const Tensor& latent : latents.split(1, 1)) pixels = decoder.decode(latent);
        return vae_->normalize(vae_->encode(pixels.slice(1, -1).clamp(-1, 1)));
    }

    DistillOptions options_;
    std::shared_ptr<const VideoModel> model_;
    Schedule schedule_;
    std::unique_ptr<VideoVae> vae_;
    std::unique_ptr<TextEncoder> textEncoder_;
    std::unique_ptr<TextEncoder> teacherTextEncoder_;  // null if the teacher shares the other
    Shape clipShape_;
    Shape latentShape_;
    int64_t maxFrames_;  // latent ones
    ParameterSet generatorParameters_;
    ParameterSet criticParameters_;
    ParameterSet teacherParameters_;
    LoraModel generatorLora_ = transformerLoraModel(generatorParameters_, model_->family());
    SanaVideoTransformer3DModel generator_;
    std::unique_ptr<VideoTransformer> critic_;
    std::unique_ptr<VideoTransformer> teacher_;
    Dmd dmd_;
    Previews previews_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    const VideoComponents student(config, "model", log);
    expectGenerator(config, *student.model());
    if (config.text("teacher.path").empty())
        return std::make_unique<Distillation>(config, student, student, log);
    return std::make_unique<Distillation>(config, student, VideoComponents(config, "teacher", log), log);
}

}  // namespace reelsmith::distill
