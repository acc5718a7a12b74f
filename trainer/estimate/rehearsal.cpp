#include "trainer/estimate/rehearsal.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataset/encoded_clip.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/preview_writer.h"
#include "trainer/estimate/stage.h"
#include "trainer/nn/recompute.h"

namespace reelsmith {
namespace {

int64_t bytesOf(const NamedTensors& tensors) {
    size_t bytes = 0;
    for (const auto& entry : tensors) bytes += entry.second.nbytes();
    return static_cast<int64_t>(bytes);
}

/// What the work on a sample grows with.
double weightOf(const NamedTensors& sample) {
    return static_cast<double>(sample.contains(latentMeanName) ? sample.at(latentMeanName).numel()
                                                               : bytesOf(sample));
}

/// The CPU stands in for a GPU, in the GPU's precision.
Compute onHost(Compute compute) {
    compute.device = at::kCPU;
    return compute;
}

/// A recipe of its own with all its networks loaded, which may only live on the stage.
class Troupe {
public:
    Troupe(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe)
        : config_(config),
          compute_(onHost(job.compute)),
          recipe_(makeRecipe(config, unheard_)),
          encodings_(
              *recipe_,
              hasSetting(config, "cache.mode") ? config.with("cache.mode", std::string("off")) : config,
              compute_, unheard_),
          treatments_(chooseTrained(*recipe_, config)) {
        for (const Network& network : recipe_->networks()) {
            network.parameters->load(at::kCPU, Seed());
            for (const auto& entry : treatments_[network.name])
                trained_.push_back(network.parameters->tensor(entry.first).requires_grad_(true));
        }
    }

    Encodings& encodings() { return encodings_; }

    void listTensors(Rehearsal& into) {
        const Encoders encoders = recipe_->encoders();
        for (const Network& network : recipe_->networks()) {
            const auto is = [&](const auto& encoder) {
                return encoder && encoder->parameters == network.parameters;
            };
            auto& frozen = is(encoders.clips)  ? into.clipEncoder
                           : is(encoders.text) ? into.textEncoder
                                               : into.frozen;
            std::map<std::string, int64_t> blocks;
            for (const auto& [name, shape] : network.parameters->shapes()) {
                const int64_t elements = c10::multiply_integers(shape);
                (treatments_[network.name].contains(name) ? into.trained : frozen)
                    .push_back({name, elements});
                into.largestBlock =
                    std::max(into.largestBlock, blocks[network.parameters->blockOf(name)] += elements);
            }
        }
    }

    /// As Learner::step(), with `passes` batches.
    Scene step(const Specimen& specimen, int64_t passes) {
        return recordScene([&] {
            const Batch batch = batchOf(specimen, config_.integer("train.batch_size"));
            for (const Update& update : recipe_->updates()) {
                for (int64_t pass = 0; pass < passes; ++pass) backward(update, batch);
                for (const Tensor& tensor : trained_) {
                    if (tensor.grad().defined()) noteUse(tensor.grad(), Use::Gradients);
                    tensor.mutable_grad().reset();
                }
            }
        });
    }

    Scene validation(const Specimen& specimen, int64_t size) {
        return recordScene([&] {
            const at::NoGradGuard noGrad;
            const Autocast autocast = compute_.autocast(Autocast::Casts::Keep);
            Batch batch = batchOf(specimen, size);
            batch.trains = false;
            recipe_->updates().at(0).losses(batch);
        });
    }

    Scene previews(const Subset& clips) {
        const auto examples = [&]() -> const Subset& { return clips; };
        return recordScene([&] {
            renderPreviews(*recipe_, compute_, encodings_, examples, [](const auto&, const auto&) {}, [] {});
        });
    }

private:
    static Batch batchOf(const Specimen& specimen, int64_t size) {
        return collate(std::vector<Sample>(size, specimen.sample), std::vector<Visit>(size, specimen.visit),
                       at::kCPU);
    }

    void backward(const Update& update, const Batch& batch) const {
        const Tensor loss = [&] {
            const Autocast autocast = compute_.autocast();
            const Recomputing recomputing(config_.flag("train.activation_checkpointing"));
            return update.losses(batch).at("loss");
        }();
        if (loss.requires_grad()) loss.backward();
    }

    Log unheard_;
    Config config_;
    Compute compute_;
    std::unique_ptr<Recipe> recipe_;
    Encodings encodings_;
    std::map<std::string, Treatments> treatments_;
    std::vector<Tensor> trained_;
};

/// Encodes each bucket's specimen as Feed does, and returns them as the recipe gets them.
std::vector<Specimen> rehearseEncoders(Troupe& troupe, const Job& job,
                                       const std::map<int, Specimen>& specimens, Rehearsal& into) {
    Tensor embedding;
    if (troupe.encodings().encodesText()) {
        into.textEncoding = recordScene([&] { embedding = troupe.encodings().embed(""); });
        into.embeddingBytes = static_cast<int64_t>(embedding.nbytes());
    }
    std::vector<Specimen> encoded;
    int64_t mostLatents = 0;
    for (const auto& [bucket, specimen] : specimens) {
        NamedTensors& tensors = encoded.emplace_back(specimen).sample.tensors;
        const int64_t read = bytesOf(tensors);
        const bool isEncoded = tensors.contains(latentMeanName);
        Scene scene = recordScene(
            [&] { troupe.encodings().addLatents(tensors, *job.data.training().source, specimen.visit); });
        const int64_t latents = into.latentBytes[bucket] = isEncoded ? 0 : bytesOf(tensors) - read;
        addWork(into.meanEncoding, scene.work, specimen.share);
        if (latents > mostLatents) into.clipEncoding = std::move(scene);
        mostLatents = std::max(mostLatents, latents);
        into.sampleBytes = std::max(into.sampleBytes, read);
        if (latents > 0 && cacheMode(job.config) != "off") tensors.erase("video");
        tensors.erase(textEmbeddingName);
        if (embedding.defined()) tensors[textEmbeddingName] = embedding;
        into.encodedSampleBytes = std::max(into.encodedSampleBytes, bytesOf(tensors));
    }
    return encoded;
}

void rehearseTraining(Troupe& troupe, const Job& job, const Config& config,
                      const std::vector<Specimen>& specimens, Rehearsal& into) {
    const auto weight = [](const Specimen& specimen) { return weightOf(specimen.sample.tensors); };
    const Specimen& largest = *std::ranges::max_element(specimens, {}, weight);
    double meanShare = 0;
    for (const Specimen& specimen : specimens)
        meanShare += specimen.share * weight(specimen) / weight(largest);

    // The second batch is the first to meet gradients that are already there, and the rest are like it.
    const int64_t batches = config.integer("train.accumulate");
    const int64_t passes = std::min<int64_t>(batches, 2);
    into.step = troupe.step(largest, passes);
    addWork(into.meanStep, into.step.work,
            meanShare * static_cast<double>(batches) / static_cast<double>(passes));

    const int64_t visits = std::ssize(job.data.validation().members) * config.integer("validation.draws");
    if (visits == 0) return;
    const int64_t size = std::min(config.integer("train.batch_size"), visits);
    into.validation = troupe.validation(largest, size);
    addWork(into.meanValidation, into.validation.work, meanShare / static_cast<double>(size));
}

/// More prompts and sampler steps take only time, so one batch of prompts is played with one step and with
/// two.
void rehearsePreviews(const Job& job, Config config, const Job::RecipeFactory& makeRecipe, Rehearsal& into) {
    double batches = 1;
    const auto firstBatchOf = [&](int64_t videos) {
        const Placement& place = job.compute.placement;
        const int64_t atOnce =
            hasSetting(config, "preview.batch_size") ? config.integer("preview.batch_size") : 1;
        const int64_t first = std::min(videos, atOnce * place.size);
        if (const int64_t own = place.share(videos).second; own > 0)
            batches = static_cast<double>(own) / static_cast<double>(place.share(first).second);
        return first;
    };
    if (hasSetting(config, "preview.clips") && !job.recipe->sourceRate()) {
        const int64_t clips =
            std::min(config.integer("preview.clips"), std::ssize(job.data.examples().members));
        config = config.with("preview.clips", firstBatchOf(clips));
    } else if (hasSetting(config, "preview.prompts") && hasSetting(config, "preview.batch_size")) {
        TextList prompts = config.list("preview.prompts");
        prompts.resize(firstBatchOf(std::ssize(prompts)));
        config = config.with("preview.prompts", prompts);
    }
    const int64_t steps = hasSetting(config, "preview.steps") ? config.integer("preview.steps") : 0;
    const auto play = [&](int64_t count) {
        return Troupe(job, steps > 2 ? config.with("preview.steps", count) : config, makeRecipe)
            .previews(job.data.examples());
    };
    into.previews = play(2);
    const auto further = static_cast<double>(std::max<int64_t>(steps - 2, 0));
    addWork(into.allPreviews, into.previews.work, batches * (1 + further));
    if (further > 0) addWork(into.allPreviews, play(1).work, -batches * further);
}

}  // namespace

int64_t elementsOf(const std::vector<Rehearsal::Stored>& tensors) {
    int64_t sum = 0;
    for (const auto& tensor : tensors) sum += tensor.elements;
    return sum;
}

int64_t Rehearsal::frozenElements() const {
    return elementsOf(frozen) + elementsOf(clipEncoder) + elementsOf(textEncoder);
}

Rehearsal rehearse(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe,
                   const std::map<int, Specimen>& specimens) {
    Rehearsal rehearsal;
    onStage([&] {
        Troupe troupe(job, config, makeRecipe);
        troupe.listTensors(rehearsal);
        rehearseTraining(troupe, job, config, rehearseEncoders(troupe, job, specimens, rehearsal), rehearsal);
        if (config.span("preview.every").amount > 0) rehearsePreviews(job, config, makeRecipe, rehearsal);
    });
    return rehearsal;
}

std::string rehearsedSettings(const Config& config) {
    std::string values;
    for (const char* key : {"train.batch_size", "train.accumulate", "train.activation_checkpointing",
                            "preview.batch_size", "preview.every"}) {
        if (hasSetting(config, key)) values += formatValue(config.value(key)) + " ";
    }
    return values;
}

bool hasSetting(const Config& config, std::string_view key) {
    return config.schema().find(key) != nullptr;
}

std::string cacheMode(const Config& config) {
    return hasSetting(config, "cache.mode") ? config.text("cache.mode") : "off";
}

}  // namespace reelsmith
