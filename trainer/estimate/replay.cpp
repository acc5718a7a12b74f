#include "trainer/estimate/replay.h"

#include <set>
#include <variant>

#include "trainer/engine/cache_builder.h"
#include "trainer/engine/placing.h"
#include "trainer/estimate/caching_allocator.h"
#include "trainer/estimate/disk.h"
#include "trainer/estimate/heap.h"
#include "trainer/optim/adamw.h"

namespace reelsmith {
namespace {

using Allocator = std::variant<Heap, CachingAllocator>;

/// The CPU's has the thresholds of host_allocator.cpp.
Allocator allocatorFor(const Variant& run) {
    constexpr int64_t mebibyte = int64_t{1} << 20U;
    if (!run.job.compute.device.is_cpu()) return CachingAllocator(run.capacity);
    return returnsFreedTensors(run.rule(), run.job.compute) ? Heap(mebibyte, 8 * mebibyte)
                                                            : Heap(32 * mebibyte, 1024 * mebibyte);
}

using Role = Rehearsal::Member::Role;

/// What a block of a network takes beyond what is kept between its uses.
struct Transit {
    int64_t lent = 0;
    int64_t arriving = 0;
    int64_t gradients = 0;  ///< of a sharded block, whole and then as they are sent
};

/// How one rank keeps a network.
struct Kept {
    Kept(const Rehearsal::Member& member, const KeepingRule& rule, bool trainedStayWhole)
        : role(member.role),
          tensors(&member.tensors),
          keepings(rule(member.tensors)),
          transits(keepings.size()) {
        std::map<std::string_view, size_t> firsts;
        for (size_t i = 0; i < keepings.size(); ++i) {
            const TensorRole& tensor = member.tensors[i];
            Transit& transit = transits[firsts.try_emplace(tensor.block, i).first->second];
            if (!tensor.trains || !trainedStayWhole) transit.lent += keepings[i].lentBytes(tensor);
            transit.arriving += keepings[i].arrivingBytes(tensor);
            if (tensor.trains && keepings[i].isLent()) transit.gradients += 8 * tensor.elements();
        }
    }

    Role role;
    const std::vector<TensorRole>* tensors;
    std::vector<Keeping> keepings;
    std::vector<Transit> transits;  ///< at the index of each block's first tensor
};

/// One rank's memory through a run.
class Replay {
public:
    /// A few steps are enough for the heap to settle. A checkpoint is written in the background, so its copy
    /// lasts through the previews and the step that follow.
    Replay(const Variant& run, bool leads)
        : run_(run),
          onCpu_(run.job.compute.device.is_cpu()),
          holders_(run.holders()),
          keepsWeights_(run.config.text("parallel.strategy") == "zero2" && holders_ > 1),
          hasBuckets_(holders_ == 1 && run.job.compute.placement.size > 1),
          allocator_(allocatorFor(run)) {
        const KeepingRule rule = run.rule();
        for (const Rehearsal::Member& member : run.rehearsal.networks)
            networks_.emplace_back(member, rule, keepsWeights_);
        const bool encodesFirst = encodesBeforeLoading(run.config, run.job.compute);
        if (encodesFirst) encode();
        loadNetworks();
        preview(/*withTextEncoder=*/!encodesFirst || !run.rehearsal.listsPreviewTexts);
        if (!encodesFirst) encode();
        play(run.rehearsal.validation, "validation");
        for (int step = 0; step < std::min<int64_t>(run.job.plan.totalSteps(), 3); ++step) train();
        play(run.rehearsal.validation, "validation");
        during_ = "saving";
        if (leads && onCpu_ && holders_ == 1) copyForCheckpoint();
        preview(/*withTextEncoder=*/false);
        if (savesBeforeTheEnd(run.job)) train();
    }

    RankPeak peak() const {
        RankPeak peak{.during = peakDuring_};
        for (size_t use = 0; use < atPeak_.size(); ++use) peak.bytes[static_cast<Use>(use)] = atPeak_[use];
        peak.bytes[Use::Slack] = mostHeld_ - liveAtPeak_;
        if (!onCpu_ && !run_.expandsSegments) peak.bytes[Use::Slack] += liveAtPeak_ / 10;  // a guess
        return peak;
    }

private:
    struct Taken {
        Heap::Place place;
        int64_t bytes;  ///< as asked for
        Use use;
    };
    using Held = std::vector<Taken>;
    using Tally = std::array<int64_t, static_cast<size_t>(Use::Program) + 1>;

    Taken take(int64_t bytes, Use use) {
        const Heap::Place place =
            std::visit([&](auto& allocator) { return allocator.take(bytes); }, allocator_);
        live_.at(static_cast<size_t>(use)) += bytes;
        liveBytes_ += bytes;
        const int64_t held =
            std::visit([](const auto& allocator) { return allocator.heldBytes(); }, allocator_);
        // A GPU's allocator keeps what an earlier activity has freed, so the peak is where most is in use.
        if (onCpu_ ? std::pair(held, liveBytes_) > std::pair(mostHeld_, liveAtPeak_)
                   : liveBytes_ > liveAtPeak_) {
            liveAtPeak_ = liveBytes_;
            atPeak_ = live_;
            peakDuring_ = during_;
        }
        mostHeld_ = std::max(mostHeld_, held);
        return {place, bytes, use};
    }

    void give(const Taken& taken) {
        std::visit([&](auto& allocator) { allocator.give(taken.place); }, allocator_);
        live_.at(static_cast<size_t>(taken.use)) -= taken.bytes;
        liveBytes_ -= taken.bytes;
    }

    void give(const Held& blocks) {
        for (const Taken& taken : blocks) give(taken);
    }

    /// A scene's blocks as this rank has them. A block in transit brings the next of its network with it.
    std::vector<int64_t> sizesHere(const Scene& scene) const {
        const bool gradientsAreInBuckets = hasBuckets_ && run_.config.integer("train.accumulate") == 1;
        std::vector<int64_t> sizes(scene.blocks.size());
        Subject next;
        for (auto i = std::ssize(sizes) - 1; i >= 0; --i) {
            const auto& [bytes, use, subject] = scene.blocks[i];
            sizes[i] = bytes;
            if (use == Use::Gradients) sizes[i] = gradientsAreInBuckets ? 0 : bytes / holders_;
            if (!subject.isKnown()) continue;
            const Kept& network = networks_[subject.network];
            if (use == Use::WeightCasts && network.keepings[subject.tensor].read != at::kFloat) sizes[i] = 0;
            if (use != Use::Transit) continue;
            const Transit& transit = network.transits[subject.tensor];
            sizes[i] = transit.lent + (&scene == &run_.rehearsal.step ? transit.gradients : 0);
            const bool isPrefetched = transit.lent + transit.arriving > 0;
            if (isPrefetched && next.network == subject.network)
                sizes[i] += network.transits[next.tensor].arriving;
            if (isPrefetched) next = subject;
        }
        return sizes;
    }

    /// `beforeUse` is given the network of each block that is about to run. Those that are then not loaded
    /// have their results in the cache.
    void play(const Scene& scene, const char* activity, const std::function<void(int)>& beforeUse = {}) {
        if (scene.events.empty()) return;
        during_ = activity;
        Held wholes;
        if (keepsWeights_ && !onlyEncodes(scene)) {
            const auto width = static_cast<int64_t>(c10::elementSize(run_.job.compute.precision));
            for (const auto& tensor : run_.rehearsal.trained)
                wholes.push_back(take(width * tensor.elements, Use::Weights));
        }
        const std::vector<int64_t> sizes = sizesHere(scene);
        std::vector<std::optional<Taken>> open(sizes.size());
        for (const size_t index : scene.events) {
            if (const auto taken = std::exchange(open[index], std::nullopt)) {
                give(*taken);
                continue;
            }
            const Scene::Block& block = scene.blocks[index];
            if (block.use == Use::Transit && beforeUse) beforeUse(block.subject.network);
            const bool isSpared = block.subject.isKnown() && !loaded_.contains(block.subject.network);
            open[index] = take(isSpared ? 0 : sizes[index], block.use);
        }
        for (const auto& taken : open) {
            if (taken) give(*taken);
        }
        give(wholes);
    }

    bool onlyEncodes(const Scene& scene) const {
        return &scene == &run_.rehearsal.clipEncoding || &scene == &run_.rehearsal.textEncoding;
    }

    /// The frozen tensors. On the CPU the host's memory is the device's.
    void load(int index) {
        const auto [entry, isNew] = loaded_.try_emplace(index);
        if (!isNew) return;
        const Kept& network = networks_[index];
        for (size_t i = 0; i < network.keepings.size(); ++i) {
            const TensorRole& tensor = (*network.tensors)[i];
            if (tensor.trains) continue;
            const Keeping& keeping = network.keepings[i];
            const int64_t bytes = keeping.deviceBytes(tensor) + (onCpu_ ? keeping.hostBytes(tensor) : 0);
            entry->second.push_back(take(bytes, Use::FrozenWeights));
        }
    }

    void loadUsed(const Scene& scene, Role role) {
        for (const Scene::Block& block : scene.blocks) {
            if (block.use == Use::Transit && networks_[block.subject.network].role == role)
                load(block.subject.network);
        }
    }

    /// Those with the role that have not been left to stay.
    void unload(Role role) {
        const auto unloaded = std::erase_if(loaded_, [&](const auto& entry) {
            if (networks_[entry.first].role != role || staying_.contains(entry.first)) return false;
            give(entry.second);
            return true;
        });
        if (unloaded > 0 && onCpu_) std::get<Heap>(allocator_).trim();
    }

    void takeForTrained(Use use) {
        for (const auto& tensor : run_.rehearsal.trained) take(4 * tensor.elements / holders_, use);
    }

    void takeForAverages(Use use) {
        if (run_.config.real("ema.decay") == 0) return;
        for (const auto& tensor : run_.rehearsal.trained) {
            if (tensor.isAveraged) take(4 * tensor.elements / holders_, use);
        }
    }

    void takeForMoments(Use use) {
        const AdamWOptions optimizer = AdamWOptions::from(run_.config);
        for (const auto& tensor : run_.rehearsal.trained) {
            for (int moment = 0; moment < 2; ++moment)
                take(optimizer.stateBytes(tensor.elements) / 2 / holders_, use);
        }
    }

    void loadNetworks() {
        during_ = "loading";
        takeForTrained(Use::Weights);
        for (int index = 0; index < std::ssize(networks_); ++index) {
            if (networks_[index].role == Role::Model) load(index);
        }
        takeForMoments(Use::OptimizerState);
        if (hasBuckets_) takeForTrained(Use::Gradients);
        if (onCpu_ || !run_.config.flag("parallel.offload_ema")) takeForAverages(Use::Average);
    }

    void copyForCheckpoint() {
        takeForTrained(Use::CheckpointCopy);
        takeForMoments(Use::CheckpointCopy);
        takeForAverages(Use::CheckpointCopy);
    }

    /// After the first previews, their prompts are in the cache.
    void preview(bool withTextEncoder) {
        const Scene& scene = run_.rehearsal.previews;
        during_ = "previews";
        if (withTextEncoder || cacheMode(run_.config) == "off") loadUsed(scene, Role::Text);
        bool isEmbedding = run_.rehearsal.embedsFirst;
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
        const auto withEncoders = [&](Role role, const Scene& scene) {
            if (scene.events.empty()) return;
            during_ = "encoding";
            loadUsed(scene, role);
            const Taken waiting =
                take(onCpu_ ? 2 * run_.config.integer("data.workers") * run_.rehearsal.sampleBytes : 0,
                     Use::ReadAhead);
            play(scene, "encoding");
            give(waiting);
            if (!encodersStay_) unload(role);
            for (const auto& entry : loaded_) staying_.insert(entry.first);
        };
        withEncoders(Role::Text, run_.rehearsal.textEncoding);
        withEncoders(Role::Autoencoder, run_.rehearsal.clipEncoding);
    }

    void train() {
        during_ = "training";
        const Rehearsal& played = run_.rehearsal;
        // The loader's queue is on the host. A GPU has the next batch's samples as they arrive, on a stream
        // of their own.
        const int64_t clips = onCpu_ ? run_.clipsReadAhead() : run_.config.integer("train.batch_size");
        const Taken waiting = take(
            clips * (run_.readsPixels() ? played.sampleBytes : played.encodedSampleBytes), Use::ReadAhead);
        if (encodersStay_) {
            int64_t earlierGradients = 0;  // a step's later batches are encoded beside them
            for (const auto& tensor : played.trained) earlierGradients += 4 * tensor.elements / holders_;
            const Taken gradients =
                take(run_.config.integer("train.accumulate") > 1 ? earlierGradients : 0, Use::Gradients);
            play(played.textEncoding, "encoding");
            play(played.clipEncoding, "encoding");
            give(gradients);
        }
        play(played.step, "training");
        give(waiting);
    }

    Variant run_;
    bool onCpu_;
    int64_t holders_;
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

KeepingRule Variant::rule() const {
    return keepingRule(config, job.compute);
}

int64_t Variant::clipsReadAhead() const {
    return 2 * std::max(config.integer("data.workers"), config.integer("train.batch_size"));
}

RankPeak replayRun(const Variant& run, bool leads) {
    return Replay(run, leads).peak();
}

}  // namespace reelsmith
