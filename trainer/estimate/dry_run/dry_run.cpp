#include "trainer/estimate/dry_run/dry_run.h"

#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/estimate/dry_run/fake_trainer.h"

namespace reelsmith {
namespace {

int64_t bytesOf(const NamedTensors& tensors) {
    size_t bytes = 0;
    for (const auto& entry : tensors) bytes += entry.second.nbytes();
    return static_cast<int64_t>(bytes);
}

/// The work on a sample is taken to be proportional to this.
double sizeOf(const ExampleSample& example) {
    const NamedTensors& tensors = example.sample.tensors;
    const int64_t size =
        tensors.contains(latentMeanName) ? tensors.at(latentMeanName).numel() : bytesOf(tensors);
    return static_cast<double>(std::max<int64_t>(size, 1));
}

/// The most that is allocated at one time.
int64_t peakBytesOf(const AllocationTrace& trace) {
    std::vector<bool> isLive(trace.allocations.size());
    int64_t bytes = 0;
    int64_t peak = 0;
    for (const size_t index : trace.events) {
        isLive[index].flip();
        bytes += (isLive[index] ? 1 : -1) * trace.allocations[index].bytes;
        peak = std::max(peak, bytes);
    }
    return peak;
}

void describeNetworks(FakeTrainer& trainer, DryRun& result) {
    Recipe& recipe = trainer.recipe();
    result.networks = trainer.networks();
    result.embedsFirst = recipe.encoders().embedsFirst;
    result.listsPreviewTexts = !recipe.encoders().previewTexts.empty();
    for (size_t index = 0; const Network& network : recipe.networks()) {
        double updatesPerStep = 0;
        for (const Update& update : recipe.updates())
            updatesPerStep += update.trains(network) ? update.frequency() : 0;
        for (const ParamInfo& tensor : result.networks[index++].tensors) {
            if (tensor.trains)
                result.trained.push_back(
                    {tensor.name, tensor.elements(), network.usesEma, updatesPerStep, tensor.shape});
        }
    }
}

/// Embeds one sample's texts, and returns the embeddings.
NamedTensors traceTextEncoders(FakeTrainer& trainer, const Job& job, const SampleRequest& request,
                               DryRun& result) {
    const Encoders encoders = job.recipe->encoders();
    const SampleSource& source = *job.data.training().source;
    const auto texts = trainer.encoderRunner().textsOf(source, request.index, source.drawCaption(request));
    NamedTensors embeddings;
    Workload before;
    result.textEncoding = trainer.trace([&] {
        for (const auto& [name, text] : texts) {
            const Tensor& embedding = embeddings[name] = trainer.encoderRunner().embed(text, name);
            const auto bytes = static_cast<int64_t>(embedding.nbytes());
            Workload own = tracedWorkload();
            addWorkload(own, std::exchange(before, own), -1);
            result.texts[name] = {own, bytes,
                                  encoders.at(name).text->maxLength > 0 ? bytes / embedding.size(0) : 0};
        }
    });
    return embeddings;
}

/// Encodes each bucket's example, and returns them as the recipe gets them.
std::vector<ExampleSample> traceEncoders(FakeTrainer& trainer, const Job& job,
                                         const std::map<int, ExampleSample>& examples, DryRun& result) {
    const NamedTensors embeddings = traceTextEncoders(trainer, job, examples.begin()->second.request, result);
    std::vector<ExampleSample> encoded;
    for (const auto& [bucket, example] : examples) {
        NamedTensors& tensors = encoded.emplace_back(example).sample.tensors;
        const int64_t readBytes = bytesOf(tensors);
        const bool isEncoded = tensors.contains(latentMeanName);
        AllocationTrace trace = trainer.trace([&] {
            trainer.encoderRunner().addLatents(tensors, *job.data.training().source, example.request);
        });
        const int64_t latentBytes = result.latentBytes[bucket] = isEncoded ? 0 : bytesOf(tensors) - readBytes;
        addWorkload(result.meanEncoding, trace.workload, example.share);
        // Not by the latents' size: a large still can take more to encode than a long, small clip.
        if (latentBytes > 0 && peakBytesOf(trace) > peakBytesOf(result.clipEncoding))
            result.clipEncoding = std::move(trace);
        result.sampleBytes = std::max(result.sampleBytes, readBytes);
        if (latentBytes > 0 && job.cacheOptions.mode != CacheOptions::Mode::Off) tensors.erase("video");
        tensors.erase(textEmbeddingName);
        for (const auto& [name, embedding] : embeddings) tensors[name] = embedding;
        result.encodedSampleBytes = std::max(result.encodedSampleBytes, bytesOf(tensors));
    }
    return encoded;
}

void traceSteps(FakeTrainer& trainer, const Job& job, const Config& config,
                const std::vector<ExampleSample>& examples, DryRun& result) {
    const ExampleSample& largest = *std::ranges::max_element(examples, {}, sizeOf);
    double meanSize = 0;  // as a fraction of the largest
    for (const ExampleSample& example : examples)
        meanSize += example.share * sizeOf(example) / sizeOf(largest);

    // The second micro-batch is the first to meet gradients that are already there, and the rest are like it.
    const DataOptions data = DataOptions::from(config);
    const int64_t accumulated = DataOptions::from(config).accumulationSteps;
    const int64_t traced = std::min<int64_t>(accumulated, 2);
    result.step = trainer.traceTrainStep(largest, data.batchSize, traced);
    result.checkpointableBlocks = trainer.checkpointableBlocks();
    result.idleCopyBytes = trainer.idleCopyBytes();
    addWorkload(result.meanStep, result.step.workload,
                meanSize * static_cast<double>(accumulated) / static_cast<double>(traced));

    const int64_t batchSize =
        std::min(data.batchSize, std::ssize(job.data.validation().members) * data.validationDraws);
    if (batchSize == 0) return;
    result.validation = trainer.traceValidationStep(largest, batchSize);
    addWorkload(result.meanValidation, result.validation.workload, meanSize / static_cast<double>(batchSize));
}

/// More prompts and sampler steps take only time, so one batch of prompts is traced, with one step and with
/// two, and the rest is extrapolated.
void tracePreviews(const Job& job, Config config, const Job::RecipeFactory& makeRecipe, DryRun& result) {
    double batches = 1;
    const auto firstBatchOf = [&](int64_t videos) {
        const WorldInfo& world = job.compute.world;
        const int64_t first = std::min(videos, config.valueOr<int64_t>("preview.batch_size", 1) * world.size);
        if (const int64_t own = world.share(videos).second; own > 0)
            batches = static_cast<double>(own) / static_cast<double>(world.share(first).second);
        return first;
    };
    if (config.info().sampling.exampleClips && !job.recipe->sourceFps()) {
        const int64_t clips =
            std::min(config.integer("preview.clips"), std::ssize(job.data.examples().members));
        config = config.with("preview.clips", firstBatchOf(clips));
    } else if (config.info().sampling.prompts && config.has("preview.batch_size")) {
        TextList prompts = config.list("preview.prompts");
        prompts.resize(firstBatchOf(std::ssize(prompts)));
        config = config.with("preview.prompts", prompts);
    }
    const auto steps = job.recipe->withModelDefaults(config).valueOr<int64_t>("preview.steps");
    const auto traceWithSteps = [&](int64_t count) {
        return FakeTrainer(job, steps > 2 ? config.with("preview.steps", count) : config, makeRecipe)
            .tracePreviews(job.data.examples());
    };
    result.previews = traceWithSteps(2);
    const auto moreSteps = static_cast<double>(std::max<int64_t>(steps - 2, 0));
    addWorkload(result.allPreviews, result.previews.workload, batches * (1 + moreSteps));
    if (moreSteps > 0) addWorkload(result.allPreviews, traceWithSteps(1).workload, -batches * moreSteps);
}

std::string joinedValues(const Config& config, std::initializer_list<const char*> keys) {
    std::string values;
    for (const char* key : keys) {
        if (config.has(key)) values += formatValue(config.value(key)) + " ";
    }
    return values;
}

}  // namespace

int64_t DryRun::trainedElements() const {
    int64_t sum = 0;
    for (const TrainedTensor& tensor : trained) sum += tensor.elements;
    return sum;
}

int64_t DryRun::frozenElements() const {
    int64_t sum = 0;
    for (const NetworkInfo& network : networks) {
        for (const ParamInfo& tensor : network.tensors) sum += tensor.trains ? 0 : tensor.elements();
    }
    return sum;
}

DryRun performDryRun(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe,
                     const std::map<int, ExampleSample>& examples, const DryRun* samePreviews) {
    DryRun result;
    {
        FakeTrainer trainer(job, config, makeRecipe);
        describeNetworks(trainer, result);
        traceSteps(trainer, job, config, traceEncoders(trainer, job, examples, result), result);
    }
    if (samePreviews != nullptr) {
        result.previews = samePreviews->previews;
        result.allPreviews = samePreviews->allPreviews;
    } else if (config.span("preview.every").amount > 0) {
        tracePreviews(job, config, makeRecipe, result);
    }
    return result;
}

std::string dryRunKey(const Config& config) {
    return joinedValues(config, {"train.batch_size", "train.accumulate", "train.activation_checkpointing",
                                 "train.checkpointed_blocks", "optimizer.kind"}) +
           previewsKey(config);
}

std::string previewsKey(const Config& config) {
    return joinedValues(config, {"preview.batch_size", "preview.every", "preview.tile"});
}

EncoderRunner uncachedEncoderRunner(const Recipe& recipe, const Config& config, const Compute& compute,
                                    Log& log) {
    EncoderRunner::Options options = encodingOptions(config, compute);
    options.cache = {};
    return {recipe.encoders(), std::move(options), log};
}

}  // namespace reelsmith
