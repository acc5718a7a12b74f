#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/models/transformer_files.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/video/components.h"
#include "trainer/recipes/distill/dmd.h"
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
constexpr auto negativeName = "negative_embedding";

/// [F,H,W], snapped to what the model takes.
Shape videoShape(const Config& config, const VideoCodec& codec, Log& log) {
    const BucketShapes shapes(config, codec.needs(), log);
    return {shapes.lengths.front(), shapes.sizes.front().height, shapes.sizes.front().width};
}

const TransformerSizes& generatorSizes(const Config& config, const VideoComponents& model) {
    if (model.sizes().family != TransformerSizes::Family::Sana)
        config.reject(
            "model.path",
            "is Wan 2.1, which can only be the teacher, in teacher.path; the generator is SANA-Video");
    return model.sizes();
}

/// [S,B,T,D]
Tensor promptsIn(const Batch& batch, const std::string& first, const std::string& later) {
    const Tensor& text = batch.tensors.at(first);
    return batch.tensors.contains(later) ? at::stack({text, batch.tensors.at(later)}) : text.unsqueeze(0);
}

class Distillation : public Recipe {
public:
    Distillation(const Config& config, const VideoComponents& model, const VideoComponents& teacher, Log& log)
        : config_(config),
          sizes_(generatorSizes(config, model)),
          schedule_(config),
          codec_(model.openCodec()),
          text_(model.openTextEncoder()),
          teacherText_(teacher.sizes().family == sizes_.family ? nullptr : teacher.openTextEncoder()),
          pixels_(videoShape(config, *codec_, log)),
          latents_(codec_->latentShape(pixels_)),
          mostFrames_(
              std::max(codec_->sizes().latentFormat().latentFrames(config.integer("rollout.most_frames")),
                       latents_[0])),
          generator_(withTransformerAdapters(generatorParameters_, config, sizes_), sizes_),
          critic_(withTransformerAdapters(criticParameters_, config, sizes_), sizes_),
          teacher_(makeTransformer(Weights(teacherParameters_), teacher.sizes())),
          matching_({generator_, critic_, *teacher_, std::bind_front(&Distillation::restart, this)},
                    schedule_, config_, latents_[0]),
          previews_(config_, generator_, schedule_, *codec_, pixels_, log),
          adapted_{adaptedTransformer(generatorParameters_, sizes_)} {
        expectFit(teacher.sizes());
        model.bindTransformer(generatorParameters_, "model.generator");
        model.bindTransformer(criticParameters_, "critic.path", "critic");
        teacher.bindTransformer(teacherParameters_, "", "teacher");
        prepareLoraTraining(config, adapted_, log);
        prepareLoraTraining(config.with("model.lora_start", ""),
                            {adaptedTransformer(criticParameters_, sizes_)}, log);
    }

    std::vector<Network> networks() override {
        std::vector<Network> all{
            {"generator", &generatorParameters_, true},
            {"critic", &criticParameters_, true, /*usesEma=*/false, /*usedInPreviews=*/false},
            {.name = "teacher", .parameters = &teacherParameters_, .trains = false, .usedInPreviews = false},
            {"text_encoder", &text_->parameters(), false},
            {"vae", &codec_->parameters(), false}};
        if (teacherText_) all.push_back({"teacher_text_encoder", &teacherText_->parameters(), false});
        return all;
    }

    Encoders encoders() const override {
        Encoders encoders{.list = {text_->encoder(textEmbeddingName)},
                          .tokenizeCaption = std::bind_front(&PromptEncoder::tokenize, text_.get()),
                          .decoder = runsLong() ? nullptr : &codec_->parameters(),
                          .embedsFirst = true};
        for (const TextList& prompts : {previewPromptsOf(config_), config_.list("preview.later_prompts")}) {
            for (const std::string& prompt : prompts)
                encoders.previewTexts.emplace_back(textEmbeddingName, prompt);
        }
        const auto add = [&](const char* name, PromptEncoder& encoder, bool isPlain, auto textOf) {
            encoders.list.emplace_back(encoder.encoder(name, isPlain)).text->textOf = textOf;
        };
        const auto later = [](const SampleSource& source, int64_t index) {
            return dynamic_cast<const PromptSource&>(source).laterPrompt(index);
        };
        const bool switches = !config_.text("data.later_prompts").empty();
        if (switches) add(laterName, *text_, /*isPlain=*/false, later);
        if (teacherText_)
            add(teacherName, *teacherText_, /*isPlain=*/false, std::mem_fn(&SampleSource::caption));
        if (teacherText_ && switches) add(teacherLaterName, *teacherText_, /*isPlain=*/false, later);
        add(negativeName, teacherText_ ? *teacherText_ : *text_, /*isPlain=*/true,
            [this](const SampleSource&, int64_t) { return config_.text("teacher.negative_prompt"); });
        return encoders;
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const bool validates = config.text("data.path") != config_.text("data.path");
        return std::make_unique<PromptSource>(validates ? config.with("data.later_prompts", "") : config,
                                              latents_, log);
    }

    std::vector<Update> updates() const override {
        return {{.name = "critic",
                 .networks = {"critic"},
                 .losses =
                     [this](const Batch& batch) {
                         return matching_.criticLosses(wishesOf(batch), draw(batch, "critic"));
                     },
                 .section = "critic",
                 .hasRandomCost = true},
                {.name = "generator",
                 .networks = {"generator"},
                 .losses =
                     [this](const Batch& batch) {
                         return matching_.generatorLosses(wishesOf(batch), draw(batch, "generator"));
                     },
                 .every = config_.integer("critic.updates"),
                 .hasRandomCost = true}};
    }

    void preview(const PreviewContext& context) const override {
        previews_.render(context, text_->parameters());
    }

    bool loadsForExport() const override { return false; }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (exportsAdapters(config_))
            return exportLora(folder, config_, {{"generator", adapted_.at(0).parameters}}, type);
        if (config_.text("export.layout") == "diffusers")
            return writeDiffusersTransformer(folder / "transformer", generatorParameters_, sizes_, type);
        NamedTensors tensors;
        for (auto& [key, tensor] : originalSanaTensors(generatorParameters_, sizes_, type))
            tensors["model." + key] = std::move(tensor);
        writeTorchCheckpoint(folder / "model.pt", tensors, "generator");
    }

private:
    bool runsLong() const { return mostFrames_ >= latents_[0] + config_.integer("rollout.chunk"); }

    void expectFit(const TransformerSizes& teacher) const {
        if (teacher.channels != sizes_.channels)
            config_.reject("teacher.path",
                           fmt::format("takes latents of {} channels, and the generator makes {}",
                                       teacher.channels, sizes_.channels));
        if (!teacherText_ && teacher.textWidth != sizes_.textWidth)
            config_.reject("teacher.path", fmt::format("takes text {} wide, and the text encoder gives {}",
                                                       teacher.textWidth, sizes_.textWidth));
        for (const char* key : {"teacher.text_encoder", "teacher.tokenizer"}) {
            if (!teacherText_ && !config_.text(key).empty())
                config_.reject(key, "is for a Wan teacher; a SANA-Video teacher shares the generator's");
        }
        if (runsLong() && latents_[0] < 2)
            config_.reject("data.frames", "leaves nothing of a long rollout to judge");
    }

    Matching::Wishes wishesOf(const Batch& batch) const {
        Matching::Wishes wishes{.text = promptsIn(batch, textEmbeddingName, laterName),
                                .teacherNegative = batch.tensors.at(negativeName).unsqueeze(0)};
        wishes.teacherText = teacherText_ ? promptsIn(batch, teacherName, teacherLaterName) : wishes.text;
        if (batch.tensors.contains(firstFrameName)) wishes.firstFrame = batch.tensors.at(firstFrameName);
        return wishes;
    }

    Matching::Draws draw(const Batch& batch, std::string_view update) const {
        std::vector<Seed> seeds = batch.seeds;
        for (Seed& seed : seeds) seed = seed / update;
        Matching::Draws draws = matching_.draw(batch.globalBatchSeed / update, seeds, mostFrames_,
                                               batch.tensors.contains(firstFrameName));
        draws.noise = [this, seeds, device = batch.tensors.at(textEmbeddingName).device()](
                          const std::string& name, int64_t frames) {
            return randnPerSample(seeds, name, {frames, latents_[1], latents_[2], latents_[3]}, device);
        };
        return draws;
    }

    Tensor restart(const Tensor& latents) const {
        VideoCodec::Stream stream(*codec_, /*tile=*/0);
        Tensor pixels;
        for (const Tensor& latent : latents.split(1, 1)) pixels = stream.decode(latent);
        return codec_->normalised(codec_->encode(pixels.slice(1, -1).clamp(-1, 1)));
    }

    Config config_;
    TransformerSizes sizes_;
    Schedule schedule_;
    std::unique_ptr<VideoCodec> codec_;
    std::unique_ptr<PromptEncoder> text_;
    std::unique_ptr<PromptEncoder> teacherText_;  // null if the teacher shares the other
    Shape pixels_;
    Shape latents_;
    int64_t mostFrames_;  // latent ones
    ParameterSet generatorParameters_;
    ParameterSet criticParameters_;
    ParameterSet teacherParameters_;
    SanaTransformer generator_;
    SanaTransformer critic_;
    std::unique_ptr<VideoTransformer> teacher_;
    Matching matching_;
    Previews previews_;
    std::vector<LoraModel> adapted_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    const VideoComponents model(config, "model", log);
    if (config.text("teacher.path").empty()) return std::make_unique<Distillation>(config, model, model, log);
    return std::make_unique<Distillation>(config, model, VideoComponents(config, "teacher", log), log);
}

}  // namespace reelsmith::distill
