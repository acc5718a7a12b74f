#include "trainer/estimate/dry_run/fake_trainer.h"

#include "trainer/engine/reporting/preview_writer.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/step/validation_step.h"
#include "trainer/engine/trainable.h"

namespace reelsmith {
namespace {

/// Fake tensors are on the CPU, in the precision of the real device.
Compute onHost(Compute compute) {
    compute.device = at::kCPU;
    return compute;
}

DryRun::NetworkInfo::Role roleOf(const Network& network, const Encoders& encoders) {
    using enum DryRun::NetworkInfo::Role;
    if (std::ranges::count(encoders.textNetworks(), network.parameters) > 0) return TextEncoder;
    if (encoders.has(*network.parameters)) return PixelCodec;
    return network.usedInTraining ? Model : PreviewModel;
}

Batch worstCaseBatch(const ExampleSample& example, int64_t size) {
    Batch batch = collate(std::vector<Sample>(size, example.sample),
                          std::vector<SampleRequest>(size, example.request), at::kCPU);
    batch.isWorstCase = true;
    return batch;
}

/// After a backward pass. A network that got no gradient is taken to be like those that did.
int64_t copyBytesOfIdle(const std::vector<const ParameterSet*>& networks, const WeightCopies& copies) {
    int64_t idle = 0;
    int64_t largest = 0;
    for (const ParameterSet* network : networks) {
        bool trains = false;
        bool hasRun = false;
        int64_t bytes = 0;
        for (const auto& [name, tensor] : network->tensors()) {
            trains = trains || requiresGrad(tensor);
            hasRun = hasRun || (requiresGrad(tensor) && tensor.grad().defined());
            if (const Tensor copy = tensor.defined() ? copies.find(tensor) : Tensor(); copy.defined())
                bytes += static_cast<int64_t>(copy.nbytes());
        }
        idle += trains && !hasRun ? 1 : 0;
        largest = std::max(largest, bytes);
    }
    return idle * largest;
}

}  // namespace

FakeTrainer::FakeTrainer(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe)
    : compute_(onHost(job.compute)),
      recipe_(makeRecipe(config, silent_)),
      fakeTensors_(job.compute.device.type()),
      encoderRunner_(uncachedEncoderRunner(*recipe_, config, compute_, silent_)),
      trainStep_(compute_, TrainStep::Options::from(config, job.compute.device)),
      keepsWeightCopies_(OptimizerOptions::from(config).writesCopies()) {
    auto trainable = selectTrainableParameters(*recipe_, config);
    const Encoders encoders = recipe_->encoders();
    for (const Network& network : recipe_->networks()) {
        const auto trains = [&](const std::string& name) { return trainable[network.name].contains(name); };
        const auto index = static_cast<int>(networks_.size());
        networks_.push_back(
            {roleOf(network, encoders), paramInfos(*network.parameters, trains, useOf(network, *recipe_))});
        shardTracer_.watch(*network.parameters, index, networks_.back().tensors);
        network.parameters->residency().load(at::kCPU, Seed());
        for (const auto& entry : trainable[network.name])
            trained_.push_back(network.parameters->tensor(entry.first).requires_grad_(true));
    }
}

AllocationTrace FakeTrainer::trace(const std::function<void()>& activity) {
    return traceAllocations([&] {
        activity();
        shardTracer_.reshardAll();
    });
}

AllocationTrace FakeTrainer::traceTrainStep(const ExampleSample& example, int64_t batchSize,
                                            int64_t microBatches) {
    const auto backward = [this](const Tensor& loss, bool /*isLast*/) {
        if (loss.requires_grad()) loss.backward();
        shardTracer_.reshardAll();
    };
    return trace([&] {
        const Batch batch = worstCaseBatch(example, batchSize);
        WeightCopies copies;
        for (const Update& update : recipe_->updates()) {
            setWorkMultiplier(update.frequency());
            PreparedUpdate prepared = PreparedUpdate::of(*recipe_, update, backward);
            if (keepsWeightCopies_) prepared.weightCopies = &copies;
            const auto passes = trainStep_.forwardBackward(
                prepared, {microBatches, [&](int64_t) -> const Batch& { return batch; }});
            checkpointableBlocks_ = std::max(checkpointableBlocks_, passes.checkpointableBlocks);
            idleCopyBytes_ += copyBytesOfIdle(prepared.networks, copies);
            for (const Tensor& parameter : trained_) {
                if (parameter.grad().defined()) traceCategory(parameter.grad(), MemoryCategory::Gradients);
                parameter.mutable_grad().reset();
            }
        }
    });
}

AllocationTrace FakeTrainer::traceValidationStep(const ExampleSample& example, int64_t batchSize) {
    return trace([&] { ValidationStep(*recipe_, compute_)(worstCaseBatch(example, batchSize)); });
}

AllocationTrace FakeTrainer::tracePreviews(const Subset& examples) {
    return trace([&] {
        renderPreviews(
            *recipe_, compute_, encoderRunner_, [&] { return std::cref(examples); },
            [](const auto&, const auto&) {}, [] {});
    });
}

}  // namespace reelsmith
