#include "trainer/data/loader.h"

namespace reelsmith {

Loader::Loader(const Subset& samples, const Options& options)
    : samples_(&samples),
      options_(options),
      taken_(options.position),
      claimed_(options.position),
      order_(samples.members) {
    for (int64_t i = 0; i < options.workers; ++i) {
        workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
}

// Not std::shuffle, whose order differs between standard libraries.
int64_t Loader::indexAt(int64_t position) {
    const int64_t count = std::ssize(order_);
    if (position / count != epoch_) {
        epoch_ = position / count;
        const Seed seed = options_.seed / "shuffle" / epoch_;
        order_ = samples_->members;
        for (int64_t i = count - 1; i > 0; --i) std::swap(order_[i], order_[(seed / i).below(i + 1)]);
    }
    return order_[position % count];
}

void Loader::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return claimed_ - taken_ < options_.prefetch; }) &&
           !stop.stop_requested()) {
        const int64_t position = claimed_++;
        std::packaged_task<Sample()> task([this, position, index = indexAt(position)] {
            return samples_->source->load(index, seedAt(position));
        });
        queue_.push_back(task.get_future());
        changed_.notify_all();
        lock.unlock();
        task();
        lock.lock();
    }
}

Batch Loader::next(int64_t size, Device device) {
    Batch batch;
    std::map<std::string, std::vector<Tensor>> rows;
    for (int64_t i = 0; i < size; ++i) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return !queue_.empty(); });
        std::future<Sample> pending = std::move(queue_.front());
        queue_.pop_front();
        batch.seeds.push_back(seedAt(taken_++));
        lock.unlock();

        Sample sample = pending.get();
        for (auto& [name, tensor] : sample.tensors) rows[name].push_back(std::move(tensor));
        const bool dropped = (batch.seeds.back() / "caption dropout").uniform() < options_.captionDropout;
        batch.captions.push_back(dropped ? "" : std::move(sample.caption));
        batch.sources.push_back(std::move(sample.source));
        changed_.notify_all();
    }
    for (const auto& [name, tensors] : rows) batch.tensors[name] = at::stack(tensors).to(device);
    return batch;
}

}  // namespace reelsmith
