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

BucketSampler::BucketSampler(const Subset& samples, Seed seed, int64_t batchSize, int64_t start)
    : seed_(seed), batchSize_(batchSize), offset_(start % batchSize) {
    std::map<int, std::vector<int64_t>> buckets;
    for (const int64_t index : samples.members) {
        auto& members = buckets[samples.source->bucket(index)];
        members.insert(members.end(), samples.source->repeats(index), index);
    }
    for (auto& bucket : buckets)
        streams_.push_back({streams_.empty() ? seed / "shuffle" : seed / "bucket" / std::ssize(streams_),
                            std::move(bucket.second)});
}

int64_t BucketSampler::BucketStream::at(int64_t position) {
    if (std::exchange(pass, position / std::ssize(members)) != position / std::ssize(members))
        shuffle(shuffled = members, seed / pass);
    return shuffled[position % std::ssize(members)];
}

int64_t BucketSampler::batchesBefore(int64_t epoch, const BucketStream& stream) const {
    return (epoch * std::ssize(stream.members) + batchSize_ - 1) / batchSize_;
}

int64_t BucketSampler::batchesBefore(int64_t epoch) const {
    int64_t count = 0;
    for (const BucketStream& stream : streams_) count += batchesBefore(epoch, stream);
    return count;
}

void BucketSampler::planEpochOf(int64_t batch) {
    int64_t stride = 1;
    while (batchesBefore(stride) <= batch) stride *= 2;
    int64_t epoch = 0;  // the last that begins at or before `batch`
    for (; stride > 0; stride /= 2) epoch += batchesBefore(epoch + stride) <= batch ? stride : 0;

    epochStart_ = batchesBefore(epoch);
    epochBatches_.clear();
    std::vector<int64_t> next;
    for (size_t s = 0; s < streams_.size(); ++s) {
        next.push_back(batchesBefore(epoch, streams_[s]));
        epochBatches_.insert(epochBatches_.end(), batchesBefore(epoch + 1, streams_[s]) - next[s], {s, 0});
    }
    shuffle(epochBatches_, seed_ / "deal" / epoch);
    for (auto& [stream, number] : epochBatches_) number = next[stream]++;
}

SampleRequest BucketSampler::operator()(int64_t position) {
    const Seed seed = seed_ / "sample" / position;
    const Seed shared = seed_ / "update" / (position - (position - offset_) % batchSize_);
    if (streams_.size() == 1)
        return {streams_[0].at(position), seed, shared};  // independent of the batch size
    const int64_t batch = (position - offset_) / batchSize_;
    if (batch < epochStart_ || batch >= epochStart_ + std::ssize(epochBatches_)) planEpochOf(batch);
    const auto [stream, number] = epochBatches_[batch - epochStart_];
    return {streams_[stream].at(number * batchSize_ + (position - offset_) % batchSize_), seed, shared};
}

}  // namespace reelsmith
