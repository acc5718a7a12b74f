#include "trainer/engine/feed.h"

#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/encoded_clip.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

double captionDropout(const Config& config) {
    constexpr auto key = "train.caption_dropout";
    return config.schema().find(key) == nullptr ? 0 : config.real(key);
}

Feed::Feed(const SampleSource& source, Loader::Order order, Encodings& encodings, BrokenClips& broken,
           const Options& options)
    : source_(&source),
      encodings_(&encodings),
      broken_(&broken),
      options_(options),
      loader_(std::move(order), std::bind_front(&Feed::load, this), options.loader) {}

bool Feed::dropsCaption(const Visit& visit) const {
    return (visit.seed / "caption dropout").uniform() < options_.captionDropout;
}

std::map<std::string, std::string> Feed::textsOf(const Visit& visit) const {
    std::map<std::string, std::string> texts = encodings_->textsOf(*source_, visit.index);
    if (encodings_->encodesText() && dropsCaption(visit)) texts[textEmbeddingName].clear();
    return texts;
}

NamedTensors Feed::load(const Visit& visit) const {
    NamedTensors tensors = encodings_->load(*source_, visit);
    if (!encodings_->encodesText() || dropsCaption(visit)) tensors.erase(textEmbeddingName);
    for (const auto& [name, text] : textsOf(visit)) {
        if (tensors.contains(name)) continue;  // a pre-encoded clip's own
        if (const auto cached = encodings_->cachedEmbedding(text, name)) tensors[name] = *cached;
    }
    for (auto& [name, tensor] : tensors) tensor = pinnedFor(tensor, options_.device);
    return tensors;
}

Feed::Loaded Feed::nextFromLoader() {
    Loader::Pending pending = loader_.next();
    try {
        return {pending.visit, pending.tensors.get()};
    } catch (const std::exception&) {
        return {.visit = pending.visit, .failure = std::current_exception()};
    }
}

Feed::Loaded Feed::nextSound() {
    if (uploaded_.empty()) uploaded_.push_back(nextFromLoader());
    Loaded wanted = std::move(uploaded_.front());
    uploaded_.pop_front();
    if (!wanted.failure) return wanted;

    std::set<int64_t> failed;
    for (Visit visit = wanted.visit;; visit = broken_->replacement(wanted.visit, failed)) {
        try {
            if (failed.empty()) std::rethrow_exception(wanted.failure);
            return {visit, load(visit)};
        } catch (const BrokenClip& error) {
            broken_->note(visit.index, error.what());
            failed.insert(visit.index);
        }
    }
}

Batch Feed::assemble(int64_t size, const std::function<Loaded()>& take) {
    std::vector<Sample> samples;
    std::vector<Visit> visits;
    while (std::ssize(samples) < size) {
        auto [visit, tensors, failure] = take();
        encodings_->addLatents(tensors, *source_, visit);
        for (const auto& [name, text] : textsOf(visit)) {
            if (!tensors.contains(name)) tensors[name] = encodings_->embed(text, name);
        }
        samples.push_back({std::move(tensors),
                           dropsCaption(visit) ? "" : encodings_->captionOf(*source_, visit.index),
                           source_->name(visit.index)});
        visits.push_back(visit);
    }
    return collate(std::move(samples), visits, options_.device);
}

Batch Feed::next(int64_t size) {
    if (std::optional<Batch> ready = std::exchange(collated_, std::nullopt)) return *std::move(ready);
    return assemble(size, [this] { return nextSound(); });
}

Batch Feed::again(const Batch& drawn) {
    size_t row = 0;
    return assemble(std::ssize(drawn.indices), [&]() -> Loaded {
        const Visit visit{drawn.indices[row], drawn.seeds[row], drawn.shared};
        ++row;
        return {visit, load(visit)};
    });
}

bool Feed::isComplete(const Loaded& sample) const {
    const auto isEmbedded = [&](const auto& text) { return sample.tensors.contains(text.first); };
    return !sample.failure && !encodings_->lacksLatents(sample.tensors) &&
           std::ranges::all_of(textsOf(sample.visit), isEmbedded);
}

void Feed::prefetch(int64_t size) {
    if (collated_) return;
    while (std::ssize(uploaded_) < size && loader_.isReady())
        upload(uploaded_.emplace_back(nextFromLoader()).tensors, options_.device);
    if (std::ssize(uploaded_) == size &&
        std::ranges::all_of(uploaded_, std::bind_front(&Feed::isComplete, this)))
        collated_ = next(size);
}

}  // namespace reelsmith
