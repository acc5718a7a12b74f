#include "trainer/parallel/shard_unit.h"

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/grad_mode.h>

#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

void freeMemoryOf(const Tensor& tensor) {
    tensor.storage().set_data_ptr_noswap(c10::DataPtr(nullptr, tensor.device()));
    tensor.storage().set_nbytes(0);
}

// Through the storage, so that autograd does not see a write to a tensor that it has saved.
void moveMemory(const Tensor& from, const Tensor& to) {
    to.storage().set_nbytes(from.storage().nbytes());
    to.storage().set_data_ptr_noswap(std::move(from.storage().mutable_data_ptr()));
}

}  // namespace

// An operand travels in the precision that autocast would give it. That halves the traffic, and autograd then
// saves the whole itself, which can be freed, and not a cast of it.
Tensor ShardUnit::adopt(const std::string& name, const Tensor& value, bool isOperand) {
    const at::ScalarType type = isOperand ? options_.precision : at::kFloat;
    const auto home = options_.restsOnHost ? at::device(at::kCPU).pinned_memory(options_.device.is_cuda())
                                           : at::device(options_.device);
    Member& member = members_[name];
    member.piece = at::zeros({pieceSize(value.numel(), options_.holders.size())},
                             home.dtype(options_.trains ? at::kFloat : type));
    fillPortion(member.piece, value, options_.holders);
    member.whole = at::empty(value.sizes(), at::device(options_.device).dtype(type));
    freeMemoryOf(member.whole);
    return member.whole.requires_grad_(options_.trains);
}

void ShardUnit::drop() {
    release();
    const bool wasPinned = !members_.empty() && options_.restsOnHost && options_.device.is_cuda();
    members_.clear();
    if (wasPinned) at::getHostAllocator(at::kCUDA)->empty_cache();
}

ShardUnit::Parcel ShardUnit::pack() const {
    options_.network->ensureLoaded();
    std::vector<Tensor> pieces;
    pieces.reserve(members_.size());
    for (const auto& [name, member] : members_) {
        pieces.push_back(
            toDevice(member.piece.detach(), options_.device).to(member.whole.scalar_type()).view(at::kByte));
    }
    const Tensor own = at::cat(pieces);
    const int holders = options_.holders.size();
    return {own, holders == 1 ? own.unsqueeze(0) : at::empty({holders, own.numel()}, own.options())};
}

Group::Pending ShardUnit::send(const Parcel& parcel) const {
    if (options_.holders.size() == 1) return [] {};
    return options_.holders.allGather(parcel.all.view(-1), parcel.own);
}

void ShardUnit::beginGather(const Parcel& parcel) {
    arrival_ = send(parcel);
    arriving_ = parcel.all;
}

void ShardUnit::finishGather() {
    std::exchange(arrival_, nullptr)();
    const Tensor all = std::exchange(arriving_, {});
    Shape widths;
    std::vector<Tensor> joined;
    for (const auto& [name, member] : members_) {
        widths.push_back(member.piece.numel() * member.whole.element_size());
        joined.push_back(at::empty({all.size(0), widths.back()}, all.options()));
    }
    at::split_with_sizes_copy_out(joined, all, widths, 1);
    auto memory = joined.begin();
    for (const auto& entry : members_) moveMemory(*memory++, entry.second.whole);
    isWhole_ = true;
}

void ShardUnit::release() {
    if (arrival_) std::exchange(arrival_, nullptr)();
    arriving_.reset();
    if (!std::exchange(isWhole_, false)) return;
    for (const auto& entry : members_) freeMemoryOf(entry.second.whole);
}

bool ShardUnit::hasGradients() const {
    return options_.trains && std::ranges::any_of(members_, [](const auto& entry) {
               return entry.second.whole.grad().defined();
           });
}

Group::Pending ShardUnit::reduceGradients() {
    const at::NoGradGuard noGrad;
    const int64_t ranks = options_.holders.size();
    int64_t width = 0;
    for (const auto& entry : members_) width += entry.second.piece.numel();
    const Tensor sent = at::zeros({ranks, width}, at::device(options_.device));

    std::vector<std::pair<Tensor, int64_t>> used;  // pieces, with their offsets
    int64_t offset = 0;
    for (const auto& [name, member] : members_) {
        const int64_t size = member.piece.numel();
        if (Tensor gradient = std::exchange(member.whole.mutable_grad(), {}); gradient.defined()) {
            gradient = gradient.flatten();
            if (const int64_t padding = ranks * size - gradient.numel(); padding > 0)
                gradient = at::constant_pad_nd(gradient, {0, padding});
            sent.narrow(1, offset, size).copy_(gradient.view({ranks, size}));
            used.emplace_back(member.piece, offset);
        }
        offset += size;
    }
    const Tensor sum = at::empty({width}, sent.options());
    return [this, sum, used, summed = options_.holders.reduceScatter(sum, sent.view(-1))] {
        summed();
        gradients_ = gradients_.defined() ? gradients_.add_(sum) : sum;
        for (const auto& [piece, start] : used)
            piece.mutable_grad() = gradients_.narrow(0, start, piece.numel());
    };
}

}  // namespace reelsmith
