#include "trainer/distributed/parallel/shard_unit.h"

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/grad_mode.h>

#include "trainer/distributed/storage/async_upload.h"
#include "trainer/distributed/storage/quantized_weight.h"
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

Tensor ShardUnit::adopt(const std::string& name, const Tensor& value) {
    const StoragePolicy& policy = policies_.at(name);
    if (options_.isPermanent) return value.to(options_.device, policy.read);

    Member& member = members_[name];
    Tensor stored = value;
    if (policy.stored == at::kChar) {
        const QuantizedWeight quantized = QuantizedWeight::of(value, policy.read, options_.device);
        stored = quantized.codes;
        member.scales = quantized.scales;
    }
    const auto home = (options_.restsOnHost ? at::device(at::kCPU).pinned_memory(options_.device.is_cuda())
                                            : at::device(options_.device))
                          .dtype(policy.stored);
    if (options_.shardGroup.size() == 1) {
        member.piece = at::empty(value.sizes(), home).copy_(stored);
    } else {
        member.piece = at::zeros({shardNumel(value.numel(), options_.shardGroup.size())}, home);
        fillLocalShard(member.piece, stored, options_.shardGroup);
    }
    member.whole = at::empty(value.sizes(), at::device(options_.device).dtype(policy.read));
    freeMemoryOf(member.whole);
    return member.whole.requires_grad_(options_.trains);
}

void ShardUnit::drop() {
    release();
    const bool wasPinned = !members_.empty() && options_.restsOnHost && options_.device.is_cuda();
    members_.clear();
    if (wasPinned) at::getHostAllocator(at::kCUDA)->empty_cache();
}

at::ScalarType ShardUnit::travellingType(const Member& member) const {
    return (options_.trains ? member.whole : member.piece).scalar_type();
}

ShardUnit::Parcel ShardUnit::pack() const {
    options_.network->residency().ensureLoaded();
    std::vector<Tensor> pieces;
    pieces.reserve(members_.size());
    for (const auto& [name, member] : members_) {
        pieces.push_back(
            toDevice(member.piece.detach(), options_.device).to(travellingType(member)).view(at::kByte));
    }
    const Tensor own = at::cat(pieces);
    return {own, at::empty({options_.shardGroup.size(), own.numel()}, own.options())};
}

std::vector<Tensor> ShardUnit::unpack(const Tensor& all) const {
    Shape widths;
    std::vector<Tensor> joined;
    for (const auto& [name, member] : members_) {
        widths.push_back(member.piece.numel() *
                         static_cast<int64_t>(c10::elementSize(travellingType(member))));
        joined.push_back(at::empty({all.size(0), widths.back()}, all.options()));
    }
    at::split_with_sizes_copy_out(joined, all, widths, 1);
    auto tensor = joined.begin();
    for (const auto& [name, member] : members_) {
        *tensor = tensor->view(-1).view(travellingType(member)).narrow(0, 0, member.whole.numel());
        ++tensor;
    }
    return joined;
}

ProcessGroup::Work ShardUnit::send(const Parcel& parcel) const {
    return options_.shardGroup.allGather(parcel.all.view(-1), parcel.own);
}

void ShardUnit::beginGather(const Parcel& parcel) {
    arrival_ = send(parcel);
    arriving_ = {parcel.all};
}

void ShardUnit::beginGather() {
    if (options_.shardGroup.size() > 1) return beginGather(pack());
    options_.network->residency().ensureLoaded();
    std::vector<Tensor> pieces;
    pieces.reserve(members_.size());
    for (const auto& entry : members_) pieces.push_back(entry.second.piece);
    AsyncUpload upload =
        options_.restsOnHost ? AsyncUpload::begin(pieces, options_.device) : AsyncUpload{pieces, [] {}};
    arriving_ = std::move(upload.copies);
    arrival_ = std::move(upload.await);
}

// A piece that did not have to move has another type than its whole, so it is never its memory that is lent.
void ShardUnit::finishGather() {
    std::exchange(arrival_, nullptr)();
    std::vector<Tensor> values = std::exchange(arriving_, {});
    if (options_.shardGroup.size() > 1) values = unpack(values.at(0));
    auto value = values.begin();
    for (const auto& [name, member] : members_) {
        *value = member.scales.defined() ? QuantizedWeight{*value, member.scales}.dequantize()
                                         : value->to(member.whole.scalar_type());
        ++value;
    }
    value = values.begin();
    for (const auto& entry : members_) moveMemory(*value++, entry.second.whole);
    isWhole_ = true;
}

void ShardUnit::release() {
    if (arrival_) std::exchange(arrival_, nullptr)();
    arriving_.clear();
    if (!std::exchange(isWhole_, false)) return;
    for (const auto& entry : members_) freeMemoryOf(entry.second.whole);
}

bool ShardUnit::hasGradients() const {
    return options_.trains && std::ranges::any_of(members_, [](const auto& entry) {
               return entry.second.whole.grad().defined();
           });
}

ProcessGroup::Work ShardUnit::reduceGradients() {
    const at::NoGradGuard noGrad;
    const int64_t ranks = options_.shardGroup.size();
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
    return [this, sum, used, summed = options_.shardGroup.reduceScatter(sum, sent.view(-1))] {
        summed();
        gradients_ = gradients_.defined() ? gradients_.add_(sum) : sum;
        for (const auto& [piece, start] : used)
            piece.mutable_grad() = gradients_.narrow(0, start, piece.numel());
    };
}

}  // namespace reelsmith
