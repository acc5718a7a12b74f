#include "trainer/estimate/replay.h"

#include "trainer/estimate/disk.h"
#include "trainer/estimate/heap.h"
#include "trainer/optim/adamw.h"

namespace reelsmith {
namespace {

/// The allocator for GPUs is taken to lose one part in this many.
constexpr int64_t gpuSlackDivisor = 10;
/// A sharded rank has one block whole, the next arriving, and the gradients of one leaving.
constexpr int64_t blocksInTransit = 3;

/// With the thresholds of host_allocator.cpp. A GPU's is only a sum.
Heap heapFor(const Variant& run) {
    constexpr int64_t mebibyte = int64_t{1} << 20U;
    if (!run.job.compute.device.is_cpu()) return {0, 0};
    return run.holders() > 1 ? Heap(mebibyte, 8 * mebibyte) : Heap(32 * mebibyte, 1024 * mebibyte);
}

/// One rank's memory through a run.
class Replay {
public:
    /// A few steps are enough for the heap to settle. A checkpoint is written in the background, so its copy
    /// lasts through the previews and the step that follow.
    Replay(const Variant& run, bool leads)
        : run_(run),
          onCpu_(run.job.compute.device.is_cpu()),
          holders_(run.holders()),
          keepsWeights_(run.config.text("parallel.strategy") == "zero2"),
          hasBuckets_(holders_ == 1 && run.job.compute.placement.size > 1),
          heap_(heapFor(run)) {
        loadNetworks();
        preview(/*withTextEncoder=*/true);
        encode();
        play(run.rehearsal.validation, "validation");
        for (int step = 0; step < std::min<int64_t>(run.job.plan.totalSteps(), 3); ++step) train();
        play(run.rehearsal.validation, "validation");
        during_ = "saving";
        if (leads && onCpu_ && holders_ == 1) copyForCheckpoint();
        preview(/*withTextEncoder=*/false);
        if (savesBeforeTheEnd(run.job)) train();
    }

    const RankPeak& peak() const { return peak_; }

private:
    using Held = std::vector<std::pair<Heap::Place, Use>>;

    Held::value_type take(int64_t bytes, Use use) {
        const Heap::Place place = heap_.take(bytes);
        live_[use] += bytes;
        liveBytes_ += bytes;
        if (std::pair(heap_.heldBytes(), liveBytes_) > highest_) {
            highest_ = {heap_.heldBytes(), liveBytes_};
            peak_ = {live_, during_};
            peak_.bytes[Use::Slack] = onCpu_ ? heap_.heldBytes() - liveBytes_ : liveBytes_ / gpuSlackDivisor;
        }
        return {place, use};
    }

    void give(const Held& blocks) {
        for (const auto& [place, use] : blocks) {
            heap_.give(place);
            live_[use] -= place.bytes;
            liveBytes_ -= place.bytes;
        }
    }

    /// A scene's block as this rank's strategy has it.
    int64_t sizeHere(const Scene::Block& block) const {
        if (block.use == Use::WeightCasts && holders_ > 1) return 0;  // they arrive in 16 bits
        if (block.use != Use::Gradients) return block.bytes;
        return hasBuckets_ && run_.config.integer("train.accumulate") == 1 ? 0 : block.bytes / holders_;
    }

    void play(const Scene& scene, const char* activity) {
        if (scene.events.empty()) return;
        during_ = activity;
        Held transit;
        if (holders_ > 1 || (!onCpu_ && run_.config.flag("parallel.offload_frozen")))
            transit.push_back(take(blocksInTransit * 4 * run_.rehearsal.largestBlock, Use::Transit));
        if (holders_ > 1 && keepsWeights_ && !onlyEncodes(scene)) {
            const auto width = static_cast<int64_t>(c10::elementSize(run_.job.compute.precision));
            for (const auto& tensor : run_.rehearsal.trained)
                transit.push_back(take(width * tensor.elements, Use::Weights));
        }
        std::map<size_t, Held::value_type> open;
        for (const size_t index : scene.events) {
            if (const auto taken = open.extract(index)) {
                give({taken.mapped()});
            } else {
                open[index] = take(sizeHere(scene.blocks[index]), scene.blocks[index].use);
            }
        }
        for (const auto& entry : open) give({entry.second});
        give(transit);
    }

    bool onlyEncodes(const Scene& scene) const {
        return &scene == &run_.rehearsal.clipEncoding || &scene == &run_.rehearsal.textEncoding;
    }

    Held loadFrozen(const std::vector<Rehearsal::Stored>& tensors) {
        if (!onCpu_ && run_.config.flag("parallel.offload_frozen")) return {};
        Held held;
        held.reserve(tensors.size());
        for (const auto& tensor : tensors)
            held.push_back(take(4 * tensor.elements / (keepsWeights_ ? 1 : holders_), Use::FrozenWeights));
        return held;
    }

    void unload(const Held& encoder) {
        give(encoder);
        if (!encoder.empty()) heap_.trim();
    }

    void takeForTrained(Use use) {
        for (const auto& tensor : run_.rehearsal.trained) take(4 * tensor.elements / holders_, use);
    }

    void takeForMoments(Use use) {
        const AdamWOptions optimizer = AdamWOptions::from(run_.config);
        for (const auto& tensor : run_.rehearsal.trained) {
            for (int moment = 0; moment < 2; ++moment)
                take(optimizer.stateBytes(tensor.elements) / 2 / holders_, use);
        }
    }

    bool averages() const { return run_.config.real("ema.decay") > 0; }

    void loadNetworks() {
        takeForTrained(Use::Weights);
        loadFrozen(run_.rehearsal.frozen);
        takeForMoments(Use::OptimizerState);
        if (hasBuckets_) takeForTrained(Use::Gradients);
        if (averages() && (onCpu_ || !run_.config.flag("parallel.offload_ema"))) takeForTrained(Use::Average);
    }

    void copyForCheckpoint() {
        takeForTrained(Use::CheckpointCopy);
        takeForMoments(Use::CheckpointCopy);
        if (averages()) takeForTrained(Use::CheckpointCopy);
    }

    /// After the first previews, their prompts are in the cache.
    void preview(bool withTextEncoder) {
        if (run_.rehearsal.previews.events.empty()) return;
        during_ = "previews";
        const Held text = withTextEncoder ? loadFrozen(run_.rehearsal.textEncoder) : Held();
        const bool hasDecoder = encodersStay_ && !run_.rehearsal.clipEncoding.events.empty();
        const Held clips = hasDecoder ? Held() : loadFrozen(run_.rehearsal.clipEncoder);
        play(run_.rehearsal.previews, "previews");
        unload(clips);
        unload(text);
    }

    void encode() {
        encodersStay_ = cacheMode(run_.config) != "ahead" || run_.overflowsCache;
        const auto withEncoder = [&](const std::vector<Rehearsal::Stored>& tensors, const Scene& scene) {
            if (scene.events.empty()) return;
            during_ = "encoding";
            const Held encoder = loadFrozen(tensors);
            const Held waiting{take(readAheadBytes(0, /*readsPixels=*/true), Use::ReadAhead)};
            play(scene, "encoding");
            give(waiting);
            if (!encodersStay_) unload(encoder);
        };
        withEncoder(run_.rehearsal.textEncoder, run_.rehearsal.textEncoding);
        withEncoder(run_.rehearsal.clipEncoder, run_.rehearsal.clipEncoding);
    }

    /// The loader's queue, which is on the host.
    int64_t readAheadBytes(int64_t clipsInStep, bool readsPixels) const {
        const int64_t clips = onCpu_ ? 2 * std::max(run_.config.integer("data.workers"), clipsInStep) : 0;
        const Rehearsal& played = run_.rehearsal;
        return clips * (readsPixels ? played.sampleBytes : played.encodedSampleBytes - played.embeddingBytes);
    }

    void train() {
        during_ = "training";
        const int64_t clips =
            run_.config.integer("train.batch_size") * run_.config.integer("train.accumulate");
        const bool readsPixels = cacheMode(run_.config) != "ahead" || encodersStay_;
        const int64_t laterBatches =
            (clips - run_.config.integer("train.batch_size")) * run_.rehearsal.encodedSampleBytes;
        const Held waiting{take(laterBatches + readAheadBytes(clips, readsPixels), Use::ReadAhead)};
        if (encodersStay_) play(run_.rehearsal.clipEncoding, "encoding");
        play(run_.rehearsal.step, "training");
        give(waiting);
    }

    Variant run_;
    bool onCpu_;
    int64_t holders_;
    bool keepsWeights_;
    bool hasBuckets_;  // replicas keep their gradients in these all the time
    bool encodersStay_ = false;
    Heap heap_;
    std::map<Use, int64_t> live_;
    int64_t liveBytes_ = 0;
    std::string during_ = "loading";
    std::pair<int64_t, int64_t> highest_;  // held, and of that in use
    RankPeak peak_;
};

}  // namespace

int64_t Variant::holders() const {
    const std::string& strategy = config.text("parallel.strategy");
    const Placement& place = job.compute.placement;
    if (strategy != "hybrid") return strategy == "ddp" ? 1 : place.size;
    const int64_t size = config.integer("parallel.shard_size");
    return std::min<int64_t>(size == 0 ? place.localSize : size, place.size);
}

RankPeak replayRun(const Variant& run, bool leads) {
    return Replay(run, leads).peak();
}

}  // namespace reelsmith
