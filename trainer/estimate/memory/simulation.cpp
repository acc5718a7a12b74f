#include "trainer/estimate/memory/simulation.h"

#include <set>

#include "trainer/engine/device/host_allocator.h"
#include "trainer/engine/schedule.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/estimate/disk.h"

namespace reelsmith {
namespace {

using Role = DryRun::NetworkInfo::Role;

MemoryTracker::Allocator allocatorFor(const Scenario& run) {
    if (!run.job.compute.device.is_cpu()) return CachingAllocatorModel(run.capacity);
    const HeapThresholds heap =
        releasesFreedMemory(run.storage, run.job.compute) ? releasingHeap : reusingHeap;
    return HeapModel(heap.mmap, heap.trim);
}

/// What a network's block takes while it is in use, beyond what is stored between uses.
struct BlockBytes {
    int64_t unsharded = 0;
    int64_t prefetched = 0;
    int64_t gradients = 0;  ///< of a sharded block: in full, and again in the buffer of the reduce-scatter
};

/// How one rank stores a network.
struct StoredNetwork {
    StoredNetwork(const DryRun::NetworkInfo& network, const StorageRule& rule, bool staysUnsharded)
        : role(network.role),
          tensors(&network.tensors),
          policies(rule(network.tensors)),
          blocks(policies.size()) {
        std::map<std::string_view, size_t> firstTensors;
        for (size_t i = 0; i < policies.size(); ++i) {
            const ParamInfo& tensor = network.tensors[i];
            BlockBytes& block = blocks[firstTensors.try_emplace(tensor.block, i).first->second];
            if (!tensor.trains || !staysUnsharded) block.unsharded += policies[i].unshardedBytes(tensor);
            block.prefetched += policies[i].prefetchBytes(tensor);
            if (tensor.trains && policies[i].needsUnshard()) block.gradients += 8 * tensor.elements();
        }
    }

    Role role;
    const std::vector<ParamInfo>* tensors;
    std::vector<StoragePolicy> policies;
    std::vector<BlockBytes> blocks;  ///< at the index of each block's first tensor
};

/// One rank's memory through a run.
class MemorySimulation {
public:
    MemorySimulation(const Scenario& run, bool isMainRank)
        : run_(run),
          isMainRank_(isMainRank),
          onCpu_(run.job.compute.device.is_cpu()),
          encodesFirst_(encodesBeforeLoading(run.config, run.job.compute)),
          staysUnsharded_(run.shardCount() > run.storage.frozenShardCount),
          hasDdpBuckets_(run.shardCount() == 1 && run.job.compute.world.size > 1),
          memory_(allocatorFor(run)) {
        for (const DryRun::NetworkInfo& network : run.dryRun.networks)
            networks_.emplace_back(network, run.storage, staysUnsharded_);
    }

    /// A few steps are enough for the heap to settle. A checkpoint is written in the background, so its copy
    /// lasts through the previews and the step that follow.
    RankPeak simulate() {
        for (const StartupTask task : startupTasks(encodesFirst_)) perform(task);
        for (int step = 0; step < std::min<int64_t>(run_.job.plan.totalSteps(), 3); ++step) trainStep();
        for (const PeriodicTask task : periodicTasks) perform(task);
        if (savesBeforeTheEnd(run_.job)) trainStep();

        RankPeak peak = memory_.peak();
        if (!onCpu_ && !run_.expandsSegments)
            peak.bytes[MemoryCategory::Slack] += memory_.liveBytesAtPeak() / 10;  // a guess
        return peak;
    }

private:
    using Allocation = MemoryTracker::Allocation;

    void perform(StartupTask task) {
        switch (task) {
            case StartupTask::BuildCache: return fillCache();
            case StartupTask::LoadModel: return loadTrainState();
            case StartupTask::Preview:
                return preview(/*promptsAreCached=*/encodesFirst_ && run_.dryRun.listsPreviewTexts);
            case StartupTask::Validate: return replay(run_.dryRun.validation, "validation");
        }
    }

    void perform(PeriodicTask task) {
        switch (task) {
            case PeriodicTask::Validate: return replay(run_.dryRun.validation, "validation");
            case PeriodicTask::Log: return;
            case PeriodicTask::Save: return save();
            case PeriodicTask::Preview: return preview(/*promptsAreCached=*/true);
        }
    }

    void fillCache() {
        encodersStay_ = run_.readsPixels();
        const auto encode = [&](Role role, const AllocationTrace& trace) {
            if (trace.events.empty()) return;
            memory_.setActivity("encoding");
            loadThoseUsed(trace, role);
            const Allocation prefetched = memory_.allocate(
                onCpu_ ? 2 * run_.data.numWorkers * run_.dryRun.sampleBytes : 0, MemoryCategory::Prefetch);
            replay(trace, "encoding");
            memory_.free(prefetched);
            if (!encodersStay_) unload(role);
            for (const auto& entry : loaded_) staying_.insert(entry.first);
        };
        encode(Role::TextEncoder, run_.dryRun.textEncoding);
        encode(Role::PixelCodec, run_.dryRun.clipEncoding);
    }

    void loadTrainState() {
        memory_.setActivity("loading");
        allocateLikeTrained(MemoryCategory::Weights);
        loadAll(Role::Model);
        allocateOptimizerState(MemoryCategory::OptimizerState);
        if (hasDdpBuckets_) allocateLikeTrained(MemoryCategory::Gradients);
        if (onCpu_ || !run_.ema.offload) allocateEma(MemoryCategory::Ema);
    }

    void trainStep() {
        memory_.setActivity("training");
        const DryRun& dryRun = run_.dryRun;
        // The loader's queue is on the host. A GPU has only the next batch's samples.
        const int64_t samples = onCpu_ ? run_.data.prefetchDepth() : run_.data.batchSize;
        const Allocation prefetched =
            memory_.allocate(samples * run_.prefetchedSampleBytes(), MemoryCategory::Prefetch);
        if (encodersStay_) {
            int64_t gradientBytes = 0;  // a step's later micro-batches are encoded beside them
            for (const auto& tensor : dryRun.trained) gradientBytes += localBytes(tensor);
            const Allocation gradients =
                memory_.allocate(run_.accumulates ? gradientBytes : 0, MemoryCategory::Gradients);
            replay(dryRun.textEncoding, "encoding");
            replay(dryRun.clipEncoding, "encoding");
            memory_.free(gradients);
        }
        const Allocation idleCopies =
            memory_.allocate(run_.shardCount() == 1 ? dryRun.idleCopyBytes : 0, MemoryCategory::WeightCasts);
        replay(dryRun.step, "training");
        memory_.free(idleCopies);
        memory_.free(prefetched);
    }

    /// The copy is on the host. Sharded state is written without one.
    void save() {
        memory_.setActivity("saving");
        if (!isMainRank_ || !onCpu_ || run_.shardCount() > 1) return;
        allocateLikeTrained(MemoryCategory::CheckpointCopy);
        allocateOptimizerState(MemoryCategory::CheckpointCopy);
        allocateEma(MemoryCategory::CheckpointCopy);
    }

    void preview(bool promptsAreCached) {
        const AllocationTrace& trace = run_.dryRun.previews;
        memory_.setActivity("previews");
        if (!trace.events.empty()) loadAll(Role::PreviewModel);
        if (!promptsAreCached || run_.cache.mode == CacheOptions::Mode::Off)
            loadThoseUsed(trace, Role::TextEncoder);
        bool isEmbedding = run_.dryRun.embedsFirst;
        if (!isEmbedding) loadThoseUsed(trace, Role::PixelCodec);
        replay(trace, "previews", [&](int network) {
            if (networks_[network].role == Role::TextEncoder || !std::exchange(isEmbedding, false)) return;
            unload(Role::TextEncoder);
            loadThoseUsed(trace, Role::PixelCodec);
        });
        unload(Role::PixelCodec);
        unload(Role::TextEncoder);
        unload(Role::PreviewModel);
    }

    /// `beforeBlock` is given the network of each block that is about to run. One that is then not loaded has
    /// its results in the cache, and its weights take nothing.
    void replay(const AllocationTrace& trace, const char* activity,
                const std::function<void(int)>& beforeBlock = {}) {
        if (trace.events.empty()) return;
        memory_.setActivity(activity);
        std::vector<Allocation> unsharded;
        const bool onlyEncodes = &trace == &run_.dryRun.clipEncoding || &trace == &run_.dryRun.textEncoding;
        if (staysUnsharded_ && !onlyEncodes) {
            const auto elementSize = static_cast<int64_t>(c10::elementSize(run_.job.compute.precision));
            for (const auto& tensor : run_.dryRun.trained)
                unsharded.push_back(memory_.allocate(elementSize * tensor.elements, MemoryCategory::Weights));
        }
        const std::vector<int64_t> sizes = localSizes(trace);
        std::vector<std::optional<Allocation>> live(sizes.size());
        for (const size_t index : trace.events) {
            if (const auto allocation = std::exchange(live[index], std::nullopt)) {
                memory_.free(*allocation);
                continue;
            }
            const auto& [bytes, category, parameter] = trace.allocations[index];
            if (category == MemoryCategory::Unsharded && beforeBlock) beforeBlock(parameter.network);
            const bool isSkipped = parameter.isKnown() && !loaded_.contains(parameter.network);
            live[index] = memory_.allocate(isSkipped ? 0 : sizes[index], category);
        }
        for (const auto& allocation : live) {
            if (allocation) memory_.free(*allocation);
        }
        memory_.free(unsharded);
    }

    /// The sizes of a trace's allocations on this rank. Unsharding a block prefetches its network's next one.
    std::vector<int64_t> localSizes(const AllocationTrace& trace) const {
        const bool gradientsAreInBuckets = hasDdpBuckets_ && !run_.accumulates;
        std::vector<int64_t> sizes(trace.allocations.size());
        ParameterIndex next;
        for (auto i = std::ssize(sizes) - 1; i >= 0; --i) {
            const auto& [bytes, category, parameter] = trace.allocations[i];
            sizes[i] = bytes;
            if (category == MemoryCategory::Gradients)
                sizes[i] = gradientsAreInBuckets ? 0 : bytes / run_.shardCount();
            if (!parameter.isKnown()) continue;
            const StoredNetwork& network = networks_[parameter.network];
            if (category == MemoryCategory::WeightCasts &&
                network.policies[parameter.tensor].readDtype != at::kFloat)
                sizes[i] = 0;
            if (category != MemoryCategory::Unsharded) continue;
            const BlockBytes& block = network.blocks[parameter.tensor];
            sizes[i] = block.unsharded + (&trace == &run_.dryRun.step ? block.gradients : 0);
            if (block.unsharded + block.prefetched == 0) continue;
            if (next.network == parameter.network) sizes[i] += network.blocks[next.tensor].prefetched;
            next = parameter;
        }
        return sizes;
    }

    /// On the CPU, offloaded weights count too.
    void loadFrozen(int index) {
        const auto [entry, isNew] = loaded_.try_emplace(index);
        if (!isNew) return;
        const StoredNetwork& network = networks_[index];
        for (size_t i = 0; i < network.policies.size(); ++i) {
            const ParamInfo& tensor = (*network.tensors)[i];
            if (tensor.trains) continue;
            const StoragePolicy& policy = network.policies[i];
            const int64_t bytes = policy.deviceBytes(tensor) + (onCpu_ ? policy.hostBytes(tensor) : 0);
            entry->second.push_back(memory_.allocate(bytes, MemoryCategory::FrozenWeights));
        }
    }

    void loadAll(Role role) {
        for (int index = 0; index < std::ssize(networks_); ++index) {
            if (networks_[index].role == role) loadFrozen(index);
        }
    }

    void loadThoseUsed(const AllocationTrace& trace, Role role) {
        for (const auto& [bytes, category, parameter] : trace.allocations) {
            if (category == MemoryCategory::Unsharded && networks_[parameter.network].role == role)
                loadFrozen(parameter.network);
        }
    }

    /// All with the role, but for those that stay.
    void unload(Role role) {
        const auto unloaded = std::erase_if(loaded_, [&](const auto& entry) {
            if (networks_[entry.first].role != role || staying_.contains(entry.first)) return false;
            memory_.free(entry.second);
            return true;
        });
        if (unloaded > 0) memory_.trimHeap();
    }

    /// Of this rank's shard, in fp32.
    int64_t localBytes(const DryRun::TrainedTensor& tensor) const {
        return 4 * tensor.elements / run_.shardCount();
    }

    void allocateLikeTrained(MemoryCategory category) {
        for (const auto& tensor : run_.dryRun.trained) memory_.allocate(localBytes(tensor), category);
    }

    void allocateEma(MemoryCategory category) {
        for (const auto& tensor : run_.dryRun.trained) {
            if (run_.ema.isEnabled() && tensor.usesEma) memory_.allocate(localBytes(tensor), category);
        }
    }

    void allocateOptimizerState(MemoryCategory category) {
        for (const auto& tensor : run_.dryRun.trained) {
            for (int moment = 0; moment < 2; ++moment)
                memory_.allocate(run_.optimizer.stateBytes(tensor.shape) / 2 / run_.shardCount(), category);
        }
    }

    Scenario run_;
    bool isMainRank_;
    bool onCpu_;
    bool encodesFirst_;
    bool staysUnsharded_;  // trained weights, for a whole step: zero2
    bool hasDdpBuckets_;   // which hold the gradients all the time
    bool encodersStay_ = false;
    MemoryTracker memory_;
    std::vector<StoredNetwork> networks_;
    std::map<int, std::vector<Allocation>> loaded_;  // the frozen weights, by network
    std::set<int> staying_;                          // networks that are never unloaded
};

}  // namespace

RankPeak simulateMemory(const Scenario& run, bool isMainRank) {
    return MemorySimulation(run, isMainRank).simulate();
}

}  // namespace reelsmith
