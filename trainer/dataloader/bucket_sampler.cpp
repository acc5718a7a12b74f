#include "trainer/dataloader/bucket_sampler.h"

#include <algorithm>

namespace reelsmith {
namespace {

// Not std::shuffle, whose order differs between standard libraries.
template <typename T>
void shuffle(std::vector<T>& items, Seed seed) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[(seed / i).randint(i + 1)]);
}

}  // namespace

BucketSampler::BucketSampler(const Subset& samples, Seed seed, int64_t updateSize, int64_t start)
    : seed_(seed), updateSize_(updateSize), phase_(start % updateSize) {
    std::map<int, std::vector<int64_t>> buckets;
    for (const int64_t index : samples.members) {
        auto& members = buckets[samples.source->bucket(index)];
        members.insert(members.end(), samples.source->repeats(index), index);
    }
    for (auto& bucket : buckets)
        streams_.push_back({streams_.empty() ? seed / "shuffle" : seed / "bucket" / std::ssize(streams_),
                            std::move(bucket.second)});
}

int64_t BucketSampler::Stream::at(int64_t place) {
    if (std::exchange(round, place / std::ssize(members)) != place / std::ssize(members))
        shuffle(shuffled = members, seed / round);
    return shuffled[place % std::ssize(members)];
}

int64_t BucketSampler::updatesBefore(int64_t epoch, const Stream& stream) const {
    return (epoch * std::ssize(stream.members) + updateSize_ - 1) / updateSize_;
}

int64_t BucketSampler::updatesBefore(int64_t epoch) const {
    int64_t count = 0;
    for (const Stream& stream : streams_) count += updatesBefore(epoch, stream);
    return count;
}

void BucketSampler::dealEpochOf(int64_t update) {
    int64_t stride = 1;
    while (updatesBefore(stride) <= update) stride *= 2;
    int64_t epoch = 0;  // the last that begins at or before `update`
    for (; stride > 0; stride /= 2) epoch += updatesBefore(epoch + stride) <= update ? stride : 0;

    firstDealt_ = updatesBefore(epoch);
    dealt_.clear();
    std::vector<int64_t> next;
    for (size_t s = 0; s < streams_.size(); ++s) {
        next.push_back(updatesBefore(epoch, streams_[s]));
        dealt_.insert(dealt_.end(), updatesBefore(epoch + 1, streams_[s]) - next[s], {s, 0});
    }
    shuffle(dealt_, seed_ / "deal" / epoch);
    for (auto& [stream, number] : dealt_) number = next[stream]++;
}

SampleRequest BucketSampler::operator()(int64_t position) {
    const Seed seed = seed_ / "sample" / position;
    const Seed shared = seed_ / "update" / (position - (position - phase_) % updateSize_);
    if (streams_.size() == 1)
        return {streams_[0].at(position), seed, shared};  // whatever the size of an update
    const int64_t update = (position - phase_) / updateSize_;
    if (update < firstDealt_ || update >= firstDealt_ + std::ssize(dealt_)) dealEpochOf(update);
    const auto [stream, number] = dealt_[update - firstDealt_];
    return {streams_[stream].at(number * updateSize_ + (position - phase_) % updateSize_), seed, shared};
}

}  // namespace reelsmith
