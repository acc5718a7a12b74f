#include "trainer/dataloader/batch_loader.h"

#include <c10/core/DeviceGuard.h>

#include <cstring>

#include "trainer/dataloader/loss_weighting.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

/// As pinnedFor(), whose ATen copy would start a team of OpenMP threads for each loader thread.
Tensor pinnedOnThisThread(const Tensor& tensor, Device device) {
    if (!device.is_cuda() || !tensor.is_cpu() || !tensor.is_contiguous() || tensor.numel() == 0)
        return pinnedFor(tensor, device);
    const c10::DeviceGuard onDevice(device);  // or pinning would make a context on the first GPU
    const Tensor pinned = at::empty(tensor.sizes(), tensor.options().pinned_memory(true));
    std::memcpy(pinned.data_ptr(), tensor.const_data_ptr(), tensor.nbytes());
    return pinned;
}

}  // namespace

BatchLoader::BatchLoader(const SampleSource& source, Prefetcher::Sampler sampler,
                         EncoderRunner& encoderRunner, BrokenClips& broken, const Options& options)
    : source_(&source),
      encoderRunner_(&encoderRunner),
      broken_(&broken),
      options_(options),
      prefetcher_(std::move(sampler), std::bind_front(&BatchLoader::load, this), options.loader) {}

// A sample whose caption is dropped takes the empty prompt's embedding.
bool BatchLoader::dropsCaption(const SampleRequest& request) const {
    return (request.seed / "caption dropout").uniform() < options_.captionDropout;
}

std::map<std::string, std::string> BatchLoader::textsOf(const SampleRequest& request) const {
    std::map<std::string, std::string> texts =
        encoderRunner_->textsOf(*source_, request.index, source_->drawCaption(request));
    if (encoderRunner_->encodesText() && dropsCaption(request)) texts[textEmbeddingName].clear();
    return texts;
}

NamedTensors BatchLoader::load(const SampleRequest& request) const {
    SampleRequest withReader = request;
    withReader.reader = options_.reader.get();
    NamedTensors tensors = encoderRunner_->load(*source_, withReader);
    tensors.merge(source_->loadLossWeighting(request));
    if (!encoderRunner_->encodesText() || dropsCaption(request)) tensors.erase(textEmbeddingName);
    for (const auto& [name, text] : textsOf(request)) {
        if (tensors.contains(name)) continue;  // a pre-encoded clip's own
        if (const auto cached = encoderRunner_->cachedEmbedding(text, name)) tensors[name] = *cached;
    }
    for (auto& [name, tensor] : tensors) tensor = pinnedOnThisThread(tensor, options_.device);
    return tensors;
}

BatchLoader::Loaded BatchLoader::nextPrefetched() {
    Prefetcher::Pending pending = prefetcher_.next();
    try {
        return {pending.request, pending.tensors.get()};
    } catch (const std::exception&) {
        return {.request = pending.request, .failure = std::current_exception()};
    }
}

BatchLoader::Loaded BatchLoader::nextReadable() {
    if (uploaded_.empty()) uploaded_.push_back(nextPrefetched());
    Loaded wanted = std::move(uploaded_.front());
    uploaded_.pop_front();
    if (!wanted.failure) return wanted;

    constexpr size_t maxDamaged = 8;  // or one sample might decode a whole dataset of damaged clips
    std::set<int64_t> failed;
    std::vector<SampleRequest> damaged;
    for (std::optional request = wanted.request; request && damaged.size() < maxDamaged;
         request = broken_->replacement(wanted.request, failed)) {
        try {
            if (failed.empty()) std::rethrow_exception(wanted.failure);
            return {*request, load(*request)};
        } catch (const DamagedClip& error) {
            broken_->recordDamage(request->index, error.what());
            damaged.push_back(*request);
        } catch (const BrokenClip& error) {
            broken_->record(request->index, error.what());
        }
        failed.insert(request->index);
    }
    for (const SampleRequest& request : damaged) {
        try {
            Loaded loaded = wholePartOf(request);
            broken_->recordWholePart(request.index);
            return loaded;
        } catch (const BrokenClip&) {  // NOLINT(bugprone-empty-catch): it has been logged
        }
    }
    throw std::runtime_error(
        fmt::format("cannot read {}, and no other clip of its shape can take its place; restore or "
                    "remove it, then continue the run",
                    source_->name(wanted.request.index)));
}

BatchLoader::Loaded BatchLoader::wholePartOf(SampleRequest request) const {
    NamedTensors tensors = loadWholePart(request, std::bind_front(&BatchLoader::load, this));
    return {request, std::move(tensors)};
}

Batch BatchLoader::assemble(int64_t size, const std::function<Loaded()>& take) {
    std::vector<Sample> samples;
    std::vector<SampleRequest> requests;
    while (std::ssize(samples) < size) {
        auto [request, tensors, failure] = take();
        encoderRunner_->addLatents(tensors, *source_, request);
        for (const auto& [name, text] : textsOf(request)) {
            if (!tensors.contains(name)) tensors[name] = encoderRunner_->embed(text, name);
        }
        samples.push_back({std::move(tensors),
                           dropsCaption(request) ? ""
                                                 : encoderRunner_->promptOf(*source_, request.index,
                                                                            source_->drawCaption(request)),
                           source_->name(request.index)});
        requests.push_back(request);
    }
    alignLossWeighting(samples, options_.device);
    return collate(std::move(samples), requests, options_.device);
}

Batch BatchLoader::next(int64_t size) {
    if (std::optional<Batch> ready = std::exchange(collated_, std::nullopt)) return *std::move(ready);
    return assemble(size, [this] { return nextReadable(); });
}

Batch BatchLoader::reload(const Batch& batch) {
    size_t row = 0;
    return assemble(std::ssize(batch.indices), [&]() -> Loaded {
        const SampleRequest request{batch.indices[row], batch.seeds[row], batch.globalBatchSeed};
        ++row;
        return wholePartOf(request);
    });
}

bool BatchLoader::isComplete(const Loaded& sample) const {
    const auto isEmbedded = [&](const auto& text) { return sample.tensors.contains(text.first); };
    return !sample.failure && !encoderRunner_->needsLatents(sample.tensors) &&
           std::ranges::all_of(textsOf(sample.request), isEmbedded);
}

void BatchLoader::prefetch(int64_t size) {
    if (collated_) return;
    while (std::ssize(uploaded_) < size && prefetcher_.isReady())
        upload(uploaded_.emplace_back(nextPrefetched()).tensors, options_.device);
    if (std::ssize(uploaded_) == size &&
        std::ranges::all_of(uploaded_, std::bind_front(&BatchLoader::isComplete, this)))
        collated_ = next(size);
}

}  // namespace reelsmith
