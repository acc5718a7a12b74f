#include "trainer/estimate/dry_run/dry_run.h"

#include <ATen/core/grad_mode.h>
#include <c10/util/ScopeExit.h>

#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/engine/reporting/preview_writer.h"
#include "trainer/engine/step/train_state.h"
#include "trainer/estimate/dry_run/shard_tracer.h"
#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith {
namespace {

int64_t bytesOf(const NamedTensors& tensors) {
    size_t bytes = 0;
    for (const auto& entry : tensors) bytes += entry.second.nbytes();
    return static_cast<int64_t>(bytes);
}

/// What the work on a sample grows with.
double weightOf(const NamedTensors& sample) {
    const int64_t size =
        sample.contains(latentMeanName) ? sample.at(latentMeanName).numel() : bytesOf(sample);
    return static_cast<double>(std::max<int64_t>(size, 1));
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
          encodings_(*recipe_, withoutCache(config), compute_, unheard_) {
        auto trainable = selectTrainableParameters(*recipe_, config);
        for (const Network& network : recipe_->networks()) {
            const auto trains = [&](const std::string& name) {
                return trainable[network.name].contains(name);
            };
            const auto index = static_cast<int>(members_.size());
            members_.push_back({roleOf(network), paramInfos(*network.parameters, trains)});
            witness_.watch(*network.parameters, index, members_.back().tensors);
            network.parameters->residency().load(at::kCPU, Seed());
            for (const auto& entry : trainable[network.name])
                trained_.push_back(network.parameters->tensor(entry.first).requires_grad_(true));
        }
    }

    Encodings& encodings() { return encodings_; }

    void listTensors(DryRun& into) {
        into.networks = members_;
        into.embedsFirst = recipe_->encoders().embedsFirst;
        into.listsPreviewTexts = !recipe_->encoders().previewTexts.empty();
        for (size_t index = 0; const Network& network : recipe_->networks()) {
            double updates = 0;
            for (const Update& update : recipe_->updates()) {
                if (std::ranges::count(update.networks, network.name) > 0) updates += shareOfSteps(update);
            }
            for (const ParamInfo& tensor : members_[index++].tensors) {
                if (tensor.trains)
                    into.trained.push_back({tensor.name, tensor.elements(), network.usesEma, updates});
            }
        }
    }

    AllocationTrace record(const std::function<void()>& activity) {
        return traceAllocations([&] {
            activity();
            witness_.reshardAll();
        });
    }

    /// As TrainState::step(), with `passes` batches: the memory of a step that has every update, and the work
    /// of the mean one.
    AllocationTrace step(const ExampleSample& specimen, int64_t passes) {
        return record([&] {
            const Batch batch = batchOf(specimen, config_.integer("train.batch_size"));
            for (const Update& update : recipe_->updates()) {
                setWorkMultiplier(shareOfSteps(update));
                for (int64_t pass = 0; pass < passes; ++pass) backward(update, batch);
                for (const Tensor& tensor : trained_) {
                    if (tensor.grad().defined()) traceCategory(tensor.grad(), MemoryCategory::Gradients);
                    tensor.mutable_grad().reset();
                }
            }
        });
    }

    AllocationTrace validation(const ExampleSample& specimen, int64_t size) {
        return record([&] {
            const at::NoGradGuard noGrad;
            const Autocast autocast = compute_.autocast(Autocast::Casts::Keep);
            Batch batch = batchOf(specimen, size);
            batch.isTraining = false;
            recipe_->updates().at(0).losses(batch);
        });
    }

    AllocationTrace previews(const Subset& clips) {
        const auto examples = [&] { return std::cref(clips); };
        return record([&] {
            renderPreviews(*recipe_, compute_, encodings_, examples, [](const auto&, const auto&) {}, [] {});
        });
    }

private:
    static Batch batchOf(const ExampleSample& specimen, int64_t size) {
        Batch batch = collate(std::vector<Sample>(size, specimen.sample),
                              std::vector<SampleRequest>(size, specimen.request), at::kCPU);
        batch.isWorstCase = true;
        return batch;
    }

    static double shareOfSteps(const Update& update) { return 1 / static_cast<double>(update.every); }

    DryRun::Member::Role roleOf(const Network& network) const {
        using enum DryRun::Member::Role;
        const Encoders encoders = recipe_->encoders();
        if (std::ranges::count(encoders.textNetworks(), network.parameters) > 0) return Text;
        return std::ranges::count(encoders.networks(), network.parameters) > 0 ? Autoencoder : Model;
    }

    std::vector<const ParameterSet*> networksOf(const Update& update) const {
        std::vector<const ParameterSet*> networks;
        for (const Network& network : recipe_->networks()) {
            if (std::ranges::count(update.networks, network.name) > 0) networks.push_back(network.parameters);
        }
        return networks;
    }

    void backward(const Update& update, const Batch& batch) {
        const Tensor loss = [&] {
            const Autocast autocast = compute_.autocast();
            const ForwardContext context(
                {.gradientCheckpointing = config_.flag("train.activation_checkpointing"),
                 .training = networksOf(update),
                 .dropoutSeeds = batch.seeds});
            return update.losses(batch).at("loss");
        }();
        if (loss.requires_grad()) loss.backward();
        witness_.reshardAll();
    }

    Log unheard_;
    Config config_;
    Compute compute_;
    ShardTracer witness_;
    std::unique_ptr<Recipe> recipe_;
    Encodings encodings_;
    std::vector<DryRun::Member> members_;
    std::vector<Tensor> trained_;
};

/// Embeds one sample's texts, and returns the embeddings.
NamedTensors rehearseTexts(Troupe& troupe, const Job& job, const SampleRequest& request, DryRun& into) {
    const Encoders encoders = job.recipe->encoders();
    const auto texts = troupe.encodings().textsOf(*job.data.training().source, request.index);
    NamedTensors embeddings;
    Workload before;
    into.textEncoding = troupe.record([&] {
        for (const auto& [name, text] : texts) {
            const Tensor& embedding = embeddings[name] = troupe.encodings().embed(text, name);
            const auto bytes = static_cast<int64_t>(embedding.nbytes());
            Workload own = tracedWorkload();
            addWorkload(own, std::exchange(before, own), -1);
            into.texts[name] = {own, bytes,
                                encoders.at(name).text->maxLength > 0 ? bytes / embedding.size(0) : 0};
        }
    });
    return embeddings;
}

/// Encodes each bucket's specimen as BatchLoader does, and returns them as the recipe gets them.
std::vector<ExampleSample> rehearseEncoders(Troupe& troupe, const Job& job,
                                            const std::map<int, ExampleSample>& examples, DryRun& into) {
    const NamedTensors embeddings = rehearseTexts(troupe, job, examples.begin()->second.request, into);
    std::vector<ExampleSample> encoded;
    int64_t maxLatentBytes = 0;
    for (const auto& [bucket, specimen] : examples) {
        NamedTensors& tensors = encoded.emplace_back(specimen).sample.tensors;
        const int64_t read = bytesOf(tensors);
        const bool isEncoded = tensors.contains(latentMeanName);
        AllocationTrace scene = troupe.record(
            [&] { troupe.encodings().addLatents(tensors, *job.data.training().source, specimen.request); });
        const int64_t latents = into.latentBytes[bucket] = isEncoded ? 0 : bytesOf(tensors) - read;
        addWorkload(into.meanEncoding, scene.workload, specimen.share);
        if (latents > maxLatentBytes) into.clipEncoding = std::move(scene);
        maxLatentBytes = std::max(maxLatentBytes, latents);
        into.sampleBytes = std::max(into.sampleBytes, read);
        if (latents > 0 && cacheMode(job.config) != "off") tensors.erase("video");
        tensors.erase(textEmbeddingName);
        for (const auto& [name, embedding] : embeddings) tensors[name] = embedding;
        into.encodedSampleBytes = std::max(into.encodedSampleBytes, bytesOf(tensors));
    }
    return encoded;
}

void rehearseTraining(Troupe& troupe, const Job& job, const Config& config,
                      const std::vector<ExampleSample>& examples, DryRun& into) {
    const auto weight = [](const ExampleSample& specimen) { return weightOf(specimen.sample.tensors); };
    const ExampleSample& largest = *std::ranges::max_element(examples, {}, weight);
    double meanShare = 0;
    for (const ExampleSample& specimen : examples)
        meanShare += specimen.share * weight(specimen) / weight(largest);

    // The second batch is the first to meet gradients that are already there, and the rest are like it.
    const int64_t batches = config.integer("train.accumulate");
    const int64_t passes = std::min<int64_t>(batches, 2);
    into.step = troupe.step(largest, passes);
    addWorkload(into.meanStep, into.step.workload,
                meanShare * static_cast<double>(batches) / static_cast<double>(passes));

    const int64_t samples = std::ssize(job.data.validation().members) * config.integer("validation.draws");
    if (samples == 0) return;
    const int64_t size = std::min(config.integer("train.batch_size"), samples);
    into.validation = troupe.validation(largest, size);
    addWorkload(into.meanValidation, into.validation.workload, meanShare / static_cast<double>(size));
}

/// More prompts and sampler steps take only time, so one batch of prompts is played with one step and with
/// two.
void rehearsePreviews(const Job& job, Config config, const Job::RecipeFactory& makeRecipe, DryRun& into) {
    double batches = 1;
    const auto firstBatchOf = [&](int64_t videos) {
        const WorldInfo& place = job.compute.world;
        const int64_t atOnce =
            hasSetting(config, "preview.batch_size") ? config.integer("preview.batch_size") : 1;
        const int64_t first = std::min(videos, atOnce * place.size);
        if (const int64_t own = place.share(videos).second; own > 0)
            batches = static_cast<double>(own) / static_cast<double>(place.share(first).second);
        return first;
    };
    if (hasSetting(config, "preview.clips") && !job.recipe->sourceFps()) {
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
    addWorkload(into.allPreviews, into.previews.workload, batches * (1 + further));
    if (further > 0) addWorkload(into.allPreviews, play(1).workload, -batches * further);
}

}  // namespace

int64_t DryRun::trainedElements() const {
    int64_t sum = 0;
    for (const Trained& tensor : trained) sum += tensor.elements;
    return sum;
}

int64_t DryRun::frozenElements() const {
    int64_t sum = 0;
    for (const Member& network : networks) {
        for (const ParamInfo& tensor : network.tensors) sum += tensor.trains ? 0 : tensor.elements();
    }
    return sum;
}

DryRun performDryRun(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe,
                     const std::map<int, ExampleSample>& examples) {
    DryRun dryRun;
    const FakeTensorMode fake(job.compute.device.type());
    Troupe troupe(job, config, makeRecipe);
    troupe.listTensors(dryRun);
    rehearseTraining(troupe, job, config, rehearseEncoders(troupe, job, examples, dryRun), dryRun);
    if (config.span("preview.every").amount > 0) rehearsePreviews(job, config, makeRecipe, dryRun);
    return dryRun;
}

std::string dryRunKey(const Config& config) {
    std::string values;
    for (const char* key : {"train.batch_size", "train.accumulate", "train.activation_checkpointing",
                            "preview.batch_size", "preview.every", "preview.tile"}) {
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

Config withoutCache(const Config& config) {
    return hasSetting(config, "cache.mode") ? config.with("cache.mode", std::string("off")) : config;
}

}  // namespace reelsmith
