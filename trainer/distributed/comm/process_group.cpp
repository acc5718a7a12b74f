#include "trainer/distributed/comm/process_group.h"

#include "trainer/distributed/comm/native.h"

namespace reelsmith {
namespace {

Tensor bytesOf(std::string& text) {
    return at::from_blob(text.data(), {std::ssize(text)}, at::kByte);
}

/// Gloo throws plain runtime errors, whose first line names one of its source files.
bool isTransportError(const std::exception& error) {
    const std::string_view message = error.what();
    return dynamic_cast<const c10::DistError*>(&error) != nullptr ||
           message.substr(0, message.find('\n')).find("gloo/") != std::string_view::npos;
}

std::string summarize(const std::exception& error) {
    std::string message = messageOf(error);
    if (dynamic_cast<const c10::DistBackendError*>(&error) != nullptr)
        return message;  // NCCL's cause comes last
    message.resize(std::min(message.find('\n'), message.size()));
    if (const size_t end = message.find("] "); message.starts_with('[') && end != std::string::npos)
        message.erase(0, end + 2);
    return message.substr(0, message.find(". This is typically"));
}

}  // namespace

const Backend& ProcessGroup::Native::backendFor(Device device) {
    if (device.is_cpu()) return gloo;
    if (!nccl) nccl = makeNccl(store, gloo->getRank(), gloo->getSize());
    return nccl;
}

ProcessGroup::ProcessGroup(const Store& store, int rank, int size, const std::string& address,
                           Watchdog& watchdog)
    : rank_(rank), size_(size), native_(std::make_shared<Native>(store, address, &watchdog)) {
    guardedWait([&] { native_->gloo = makeGloo(store, rank, size, address); });
}

void ProcessGroup::guardedWait(const std::function<void()>& work) const {
    if (!native_) return work();
    const Watchdog::Scope waiting(native_->watchdog, Watchdog::State::Waiting);
    try {
        work();
    } catch (const std::exception& error) {
        if (!isTransportError(error)) throw;
        native_->watchdog->reportCommError("the ranks lost touch: " + summarize(error));
        Watchdog::waitForExit();
    }
}

ProcessGroup ProcessGroup::split(int64_t color) const {
    const std::vector<int64_t> colors = allGatherObject(color);
    const auto size = static_cast<int>(std::ranges::count(colors, color));
    const auto rank = static_cast<int>(std::count(colors.begin(), colors.begin() + rank_, color));
    if (size == size_) return *this;
    const std::string name = fmt::format("split{}/{}", native_->splits++, color);
    return size == 1
               ? ProcessGroup()
               : ProcessGroup(native_->store.under(name), rank, size, native_->address, *native_->watchdog);
}

template <typename Start>
ProcessGroup::Work ProcessGroup::launch(Device device, const Start& start) const {
    c10::intrusive_ptr<c10d::Work> work;
    guardedWait([&] { work = start(*native_->backendFor(device)); });
    return {[group = *this, work] { group.guardedWait([&] { work->wait(); }); }};
}

ProcessGroup::Work ProcessGroup::allGather(const Tensor& full, const Tensor& shard) const {
    if (size_ == 1) return {[=] { full.copy_(shard); }};
    return launch(shard.device(), [&](c10d::Backend& backend) {
        std::array<Tensor, 2> tensors{full, shard};
        return backend._allgather_base(tensors[0], tensors[1]);
    });
}

ProcessGroup::Work ProcessGroup::reduceScatter(const Tensor& shard, const Tensor& full) const {
    if (size_ == 1) return {[=] { shard.copy_(full); }};
    // Gloo's reduce-scatter all-reduces a copy of the input; this does so in place.
    if (full.is_cpu()) {
        return {[=, rank = rank_, summed = allReduce(full)] {
            summed.wait();
            shard.copy_(full.narrow(0, rank * shard.numel(), shard.numel()));
        }};
    }
    return launch(shard.device(), [&](c10d::Backend& backend) {
        std::array<Tensor, 2> tensors{shard, full};
        return backend._reduce_scatter_base(tensors[0], tensors[1]);
    });
}

ProcessGroup::Work ProcessGroup::allReduce(const Tensor& tensor) const {
    if (size_ == 1) return {[] {}};
    return launch(tensor.device(), [&](c10d::Backend& backend) {
        std::vector<Tensor> tensors{tensor};
        return backend.allreduce(tensors);
    });
}

std::vector<int64_t> ProcessGroup::allGatherObject(int64_t value) const {
    std::vector<int64_t> all(size_, value);
    if (size_ > 1) allGather(at::from_blob(all.data(), {size_}, at::kLong), at::tensor({value})).wait();
    return all;
}

std::vector<std::string> ProcessGroup::allGatherObject(const std::string& text) const {
    const std::vector<int64_t> lengths = allGatherObject(std::ssize(text));
    const int64_t longest = std::ranges::max(lengths);
    std::vector<std::string> texts(size_);
    if (longest == 0) return texts;
    std::string own = text;
    own.resize(longest);
    std::string all(longest * size_, '\0');
    allGather(bytesOf(all), bytesOf(own)).wait();
    for (int rank = 0; rank < size_; ++rank) texts[rank] = all.substr(rank * longest, lengths[rank]);
    return texts;
}

std::string ProcessGroup::broadcast(const std::string& text) const {
    return allGatherObject(rank_ == 0 ? text : std::string()).front();
}

std::vector<std::string> ProcessGroup::gatherObject(std::string bytes) const {
    const std::vector<int64_t> lengths = allGatherObject(std::ssize(bytes));
    const auto transfer = [&](std::string& buffer, int peer) {
        if (buffer.empty()) return;
        std::vector<Tensor> tensors{bytesOf(buffer)};
        launch(at::kCPU, [&](c10d::Backend& backend) {
            return rank_ == 0 ? backend.recv(tensors, peer, 0) : backend.send(tensors, peer, 0);
        }).wait();
    };
    std::vector<std::string> all;
    if (rank_ != 0) {
        transfer(bytes, 0);
        return all;
    }
    all.push_back(std::move(bytes));
    for (int peer = 1; peer < size_; ++peer) transfer(all.emplace_back(lengths[peer], '\0'), peer);
    return all;
}

}  // namespace reelsmith
