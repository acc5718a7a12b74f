#include "trainer/estimate/memory/simulation.h"

#include <set>
#include <variant>

#include "trainer/engine/cache_builder.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/estimate/disk.h"
#include "trainer/estimate/memory/caching_allocator_model.h"
#include "trainer/estimate/memory/heap_model.h"
#include "trainer/optim/adamw.h"

namespace reelsmith {
namespace {

using Allocator = std::variant<HeapModel, CachingAllocatorModel>;

/// The CPU's has the thresholds of host_allocator.cpp.
Allocator allocatorFor(const Scenario& run) {
    constexpr int64_t mebibyte = int64_t{1} << 20U;
    if (!run.job.compute.device.is_cpu()) return CachingAllocatorModel(run.capacity);
    return releasesFreedMemory(run.rule(), run.job.compute) ? HeapModel(mebibyte, 8 * mebibyte)
                                                            : HeapModel(32 * mebibyte, 1024 * mebibyte);
}

using Role = DryRun::Member::Role;

/// What a block of a network takes beyond what is kept between its uses.
struct Transit {
    int64_t lent = 0;
    int64_t arriving = 0;
    int64_t gradients = 0;  ///< of a sharded block, whole and then as they are sent
};

/// How one rank keeps a network.
struct Kept {
    Kept(const DryRun::Member& member, const StorageRule& rule, bool trainedStayWhole)
        : role(member.role),
          tensors(&member.tensors),
          policies(rule(member.tensors)),
          transits(policies.size()) {
        std::map<std::string_view, size_t> firsts;
        for (size_t i = 0; i < policies.size(); ++i) {
            const ParamInfo& tensor = member.tensors[i];
            Transit& transit = transits[firsts.try_emplace(tensor.block, i).first->second];
            if (!tensor.trains || !trainedStayWhole) transit.lent += policies[i].unshardedBytes(tensor);
            transit.arriving += policies[i].prefetchBytes(tensor);
            if (tensor.trains && policies[i].needsUnshard()) transit.gradients += 8 * tensor.elements();
        }
    }

    Role role;
    const std::vector<ParamInfo>* tensors;
    std::vector<StoragePolicy> policies;
    std::vector<Transit> transits;  ///< at the index of each block's first tensor
};

/// One rank's memory through a run.
class Replay {
public:
    /// A few steps are enough for the heap to settle. A checkpoint is written in the background, so its copy
    /// lasts through the previews and the step that follow.
    Replay(const Scenario& run, bool isMainRank)
        : run_(run),
          onCpu_(run.job.compute.device.is_cpu()),
          shardCount_(run.shardCount()),
          keepsWeights_(run.config.text("parallel.strategy") == "zero2" && shardCount_ > 1),
          hasBuckets_(shardCount_ == 1 && run.job.compute.world.size > 1),
          allocator_(allocatorFor(run)) {
        const StorageRule rule = run.rule();
        for (const DryRun::Member& member : run.dryRun.networks)
            networks_.emplace_back(member, rule, keepsWeights_);
        const bool encodesFirst = encodesBeforeLoading(run.config, run.job.compute);
        if (encodesFirst) encode();
        loadNetworks();
        preview(/*withTextEncoder=*/!encodesFirst || !run.dryRun.listsPreviewTexts);
        if (!encodesFirst) encode();
        play(run.dryRun.validation, "validation");
        for (int step = 0; step < std::min<int64_t>(run.job.plan.totalSteps(), 3); ++step) train();
        play(run.dryRun.validation, "validation");
        during_ = "saving";
        if (isMainRank && onCpu_ && shardCount_ == 1) copyForCheckpoint();
        preview(/*withTextEncoder=*/false);
        if (savesBeforeTheEnd(run.job)) train();
    }

    RankPeak peak() const {
        RankPeak peak{.during = peakDuring_};
        for (size_t category = 0; category < atPeak_.size(); ++category)
            peak.bytes[static_cast<MemoryCategory>(category)] = atPeak_[category];
        peak.bytes[MemoryCategory::Slack] = mostHeld_ - liveAtPeak_;
        if (!onCpu_ && !run_.expandsSegments)
            peak.bytes[MemoryCategory::Slack] += liveAtPeak_ / 10;  // a guess
        return peak;
    }

private:
    struct Taken {
        HeapModel::Block block;
        int64_t bytes;  ///< as asked for
        MemoryCategory category;
    };
    using Held = std::vector<Taken>;
    using Tally = std::array<int64_t, static_cast<size_t>(MemoryCategory::Program) + 1>;

    Taken allocate(int64_t bytes, MemoryCategory category) {
        const HeapModel::Block block =
            std::visit([&](auto& allocator) { return allocator.allocate(bytes); }, allocator_);
        live_.at(static_cast<size_t>(category)) += bytes;
        liveBytes_ += bytes;
        const int64_t held =
            std::visit([](const auto& allocator) { return allocator.reservedBytes(); }, allocator_);
        // A GPU's allocator keeps what an earlier activity has freed, so the peak is where most is in use.
        if (onCpu_ ? std::pair(held, liveBytes_) > std::pair(mostHeld_, liveAtPeak_)
                   : liveBytes_ > liveAtPeak_) {
            liveAtPeak_ = liveBytes_;
            atPeak_ = live_;
            peakDuring_ = during_;
        }
        mostHeld_ = std::max(mostHeld_, held);
        return {block, bytes, category};
    }

    void free(const Taken& taken) {
        std::visit([&](auto& allocator) { allocator.free(taken.block); }, allocator_);
        live_.at(static_cast<size_t>(taken.category)) -= taken.bytes;
        liveBytes_ -= taken.bytes;
    }

    void free(const Held& blocks) {
        for (const Taken& taken : blocks) free(taken);
    }

    /// A scene's blocks as this rank has them. A block in transit brings the next of its network with it.
    std::vector<int64_t> sizesHere(const AllocationTrace& scene) const {
        const bool gradientsAreInBuckets = hasBuckets_ && run_.config.integer("train.accumulate") == 1;
        std::vector<int64_t> sizes(scene.allocations.size());
        ParameterIndex next;
        for (auto i = std::ssize(sizes) - 1; i >= 0; --i) {
            const auto& [bytes, category, parameter] = scene.allocations[i];
            sizes[i] = bytes;
            if (category == MemoryCategory::Gradients)
                sizes[i] = gradientsAreInBuckets ? 0 : bytes / shardCount_;
            if (!parameter.isKnown()) continue;
            const Kept& network = networks_[parameter.network];
            if (category == MemoryCategory::WeightCasts &&
                network.policies[parameter.tensor].read != at::kFloat)
                sizes[i] = 0;
            if (category != MemoryCategory::Unsharded) continue;
            const Transit& transit = network.transits[parameter.tensor];
            sizes[i] = transit.lent + (&scene == &run_.dryRun.step ? transit.gradients : 0);
            const bool isPrefetched = transit.lent + transit.arriving > 0;
            if (isPrefetched && next.network == parameter.network)
                sizes[i] += network.transits[next.tensor].arriving;
            if (isPrefetched) next = parameter;
        }
        return sizes;
    }

    /// `beforeUse` is given the network of each block that is about to run. Those that are then not loaded
    /// have their results in the cache.
    void play(const AllocationTrace& scene, const char* activity,
              const std::function<void(int)>& beforeUse = {}) {
        if (scene.events.empty()) return;
        during_ = activity;
        Held wholes;
        if (keepsWeights_ && !onlyEncodes(scene)) {
            const auto width = static_cast<int64_t>(c10::elementSize(run_.job.compute.precision));
            for (const auto& tensor : run_.dryRun.trained)
                wholes.push_back(allocate(width * tensor.elements, MemoryCategory::Weights));
        }
        const std::vector<int64_t> sizes = sizesHere(scene);
        std::vector<std::optional<Taken>> open(sizes.size());
        for (const size_t index : scene.events) {
            if (const auto taken = std::exchange(open[index], std::nullopt)) {
                free(*taken);
                continue;
            }
            const AllocationTrace::Allocation& block = scene.allocations[index];
            if (block.category == MemoryCategory::Unsharded && beforeUse) beforeUse(block.parameter.network);
            const bool isSpared = block.parameter.isKnown() && !loaded_.contains(block.parameter.network);
            open[index] = allocate(isSpared ? 0 : sizes[index], block.category);
        }
        for (const auto& taken : open) {
            if (taken) free(*taken);
        }
        free(wholes);
    }

    bool onlyEncodes(const AllocationTrace& scene) const {
        return &scene == &run_.dryRun.clipEncoding || &scene == &run_.dryRun.textEncoding;
    }

    /// The frozen tensors. On the CPU the host's memory is the device's.
    void load(int index) {
        const auto [entry, isNew] = loaded_.try_emplace(index);
        if (!isNew) return;
        const Kept& network = networks_[index];
        for (size_t i = 0; i < network.policies.size(); ++i) {
            const ParamInfo& tensor = (*network.tensors)[i];
            if (tensor.trains) continue;
            const StoragePolicy& policy = network.policies[i];
            const int64_t bytes = policy.deviceBytes(tensor) + (onCpu_ ? policy.hostBytes(tensor) : 0);
            entry->second.push_back(allocate(bytes, MemoryCategory::FrozenWeights));
        }
    }

    void loadUsed(const AllocationTrace& scene, Role role) {
        for (const AllocationTrace::Allocation& block : scene.allocations) {
            if (block.category == MemoryCategory::Unsharded &&
                networks_[block.parameter.network].role == role)
                load(block.parameter.network);
        }
    }

    /// Those with the role that have not been left to stay.
    void unload(Role role) {
        const auto unloaded = std::erase_if(loaded_, [&](const auto& entry) {
            if (networks_[entry.first].role != role || staying_.contains(entry.first)) return false;
            free(entry.second);
            return true;
        });
        if (unloaded > 0 && onCpu_) std::get<HeapModel>(allocator_).trim();
    }

    void takeForTrained(MemoryCategory category) {
        for (const auto& tensor : run_.dryRun.trained) allocate(4 * tensor.elements / shardCount_, category);
    }

    void takeForAverages(MemoryCategory category) {
        if (run_.config.real("ema.decay") == 0) return;
        for (const auto& tensor : run_.dryRun.trained) {
            if (tensor.usesEma) allocate(4 * tensor.elements / shardCount_, category);
        }
    }

    void takeForMoments(MemoryCategory category) {
        const AdamWOptions optimizer = AdamWOptions::from(run_.config);
        for (const auto& tensor : run_.dryRun.trained) {
            for (int moment = 0; moment < 2; ++moment)
                allocate(optimizer.stateBytes(tensor.elements) / 2 / shardCount_, category);
        }
    }

    void loadNetworks() {
        during_ = "loading";
        takeForTrained(MemoryCategory::Weights);
        for (int index = 0; index < std::ssize(networks_); ++index) {
            if (networks_[index].role == Role::Model) load(index);
        }
        takeForMoments(MemoryCategory::OptimizerState);
        if (hasBuckets_) takeForTrained(MemoryCategory::Gradients);
        if (onCpu_ || !run_.config.flag("parallel.offload_ema")) takeForAverages(MemoryCategory::Ema);
    }

    void copyForCheckpoint() {
        takeForTrained(MemoryCategory::CheckpointCopy);
        takeForMoments(MemoryCategory::CheckpointCopy);
        takeForAverages(MemoryCategory::CheckpointCopy);
    }

    /// After the first previews, their prompts are in the cache.
    void preview(bool withTextEncoder) {
        const AllocationTrace& scene = run_.dryRun.previews;
        during_ = "previews";
        if (withTextEncoder || cacheMode(run_.config) == "off") loadUsed(scene, Role::Text);
        bool isEmbedding = run_.dryRun.embedsFirst;
        if (!isEmbedding) loadUsed(scene, Role::Autoencoder);
        play(scene, "previews", [&](int network) {
            if (networks_[network].role == Role::Text || !std::exchange(isEmbedding, false)) return;
            unload(Role::Text);
            loadUsed(scene, Role::Autoencoder);
        });
        unload(Role::Autoencoder);
        unload(Role::Text);
    }

    void encode() {
        encodersStay_ = run_.readsPixels();
        const auto withEncoders = [&](Role role, const AllocationTrace& scene) {
            if (scene.events.empty()) return;
            during_ = "encoding";
            loadUsed(scene, role);
            const Taken waiting =
                allocate(onCpu_ ? 2 * run_.config.integer("data.workers") * run_.dryRun.sampleBytes : 0,
                     MemoryCategory::Prefetch);
            play(scene, "encoding");
            free(waiting);
            if (!encodersStay_) unload(role);
            for (const auto& entry : loaded_) staying_.insert(entry.first);
        };
        withEncoders(Role::Text, run_.dryRun.textEncoding);
        withEncoders(Role::Autoencoder, run_.dryRun.clipEncoding);
    }

    void train() {
        during_ = "training";
        const DryRun& dryRun = run_.dryRun;
        // The loader's queue is on the host. A GPU has the next batch's samples as they arrive, on a stream
        // of their own.
        const int64_t clips = onCpu_ ? run_.clipsReadAhead() : run_.config.integer("train.batch_size");
        const Taken waiting =
            allocate(clips * (run_.readsPixels() ? dryRun.sampleBytes : dryRun.encodedSampleBytes),
                 MemoryCategory::Prefetch);
        if (encodersStay_) {
            int64_t earlierGradients = 0;  // a step's later batches are encoded beside them
            for (const auto& tensor : dryRun.trained) earlierGradients += 4 * tensor.elements / shardCount_;
            const Taken gradients = allocate(run_.config.integer("train.accumulate") > 1 ? earlierGradients : 0,
                                         MemoryCategory::Gradients);
            play(dryRun.textEncoding, "encoding");
            play(dryRun.clipEncoding, "encoding");
            free(gradients);
        }
        play(dryRun.step, "training");
        free(waiting);
    }

    Scenario run_;
    bool onCpu_;
    int64_t shardCount_;
    bool keepsWeights_;
    bool hasBuckets_;  // replicas keep their gradients in these all the time
    bool encodersStay_ = false;
    Allocator allocator_;
    std::vector<Kept> networks_;
    std::map<int, Held> loaded_;
    std::set<int> staying_;
    Tally live_{};
    int64_t liveBytes_ = 0;
    const char* during_ = "loading";
    int64_t mostHeld_ = 0;
    int64_t liveAtPeak_ = 0;
    Tally atPeak_{};
    const char* peakDuring_ = "loading";
};

}  // namespace

StorageRule Scenario::rule() const {
    return storageRule(config, job.compute);
}

int64_t Scenario::clipsReadAhead() const {
    return 2 * std::max(config.integer("data.workers"), config.integer("train.batch_size"));
}

RankPeak simulateMemory(const Scenario& run, bool isMainRank) {
    return Replay(run, isMainRank).peak();
}

}  // namespace reelsmith
