#include "trainer/distributed/parallel/shard_unit.h"

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/grad_mode.h>

#include "trainer/distributed/storage/async_upload.h"
#include "trainer/distributed/storage/quantized_weight.h"
#include "trainer/ops/nf4.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

void freeStorage(const Tensor& tensor) {
    tensor.storage().set_data_ptr_noswap(c10::DataPtr(nullptr, tensor.device()));
    tensor.storage().set_nbytes(0);
}

// Through the storage, so that autograd does not see a write to a tensor that it has saved.
void moveStorage(const Tensor& from, const Tensor& to) {
    to.storage().set_nbytes(from.storage().nbytes());
    to.storage().set_data_ptr_noswap(std::move(from.storage().mutable_data_ptr()));
}

}  // namespace

Tensor ShardUnit::load(const std::string& name, const Tensor& value) {
    const StoragePolicy& policy = policies_.at(name);
    if (options_.alwaysUnsharded) return value.to(options_.device, policy.readDtype);

    Param& param = params_[name];
    Tensor stored = value;
    if (policy.storageDtype == at::kChar) {
        const QuantizedWeight quantized = QuantizedWeight::of(value, policy.readDtype, options_.device);
        stored = quantized.codes;
        param.scales = quantized.scales;
    } else if (policy.storageDtype == at::kByte) {
        stored = nf4::quantize(value, options_.device);
    }
    param.storedNumel = stored.numel();
    const auto storageOptions =
        (options_.offloaded ? at::device(at::kCPU).pinned_memory(options_.device.is_cuda())
                            : at::device(options_.device))
            .dtype(policy.storageDtype);
    if (options_.shardGroup.size() == 1) {
        param.shard = at::empty(stored.sizes(), storageOptions).copy_(stored);
    } else {
        param.shard = at::zeros({shardNumel(stored.numel(), options_.shardGroup.size())}, storageOptions);
        fillLocalShard(param.shard, stored, options_.shardGroup);
    }
    param.full = at::empty(value.sizes(), at::device(options_.device).dtype(policy.readDtype));
    freeStorage(param.full);
    return param.full.requires_grad_(options_.trains);
}

void ShardUnit::unload() {
    reshard();
    const bool wasPinned = !params_.empty() && options_.offloaded && options_.device.is_cuda();
    params_.clear();
    if (wasPinned) at::getHostAllocator(at::kCUDA)->empty_cache();
}

at::ScalarType ShardUnit::commDtype(const Param& param) const {
    return (options_.trains ? param.full : param.shard).scalar_type();
}

ShardUnit::GatherBuffers ShardUnit::pack() const {
    options_.network->residency().ensureLoaded();
    std::vector<Tensor> shards;
    shards.reserve(params_.size());
    for (const auto& [name, param] : params_) {
        shards.push_back(
            toDevice(param.shard.detach(), options_.device).to(commDtype(param)).view(at::kByte));
    }
    const Tensor input = at::cat(shards);
    return {input, at::empty({options_.shardGroup.size(), input.numel()}, input.options())};
}

std::vector<Tensor> ShardUnit::unpack(const Tensor& all) const {
    Shape widths;
    std::vector<Tensor> joined;
    for (const auto& [name, param] : params_) {
        widths.push_back(param.shard.numel() * static_cast<int64_t>(c10::elementSize(commDtype(param))));
        joined.push_back(at::empty({all.size(0), widths.back()}, all.options()));
    }
    at::split_with_sizes_copy_out(joined, all, widths, 1);
    auto tensor = joined.begin();
    for (const auto& [name, param] : params_) {
        *tensor = tensor->view(-1).view(commDtype(param)).narrow(0, 0, param.storedNumel);
        ++tensor;
    }
    return joined;
}

ProcessGroup::Work ShardUnit::allGather(const GatherBuffers& buffers) const {
    return options_.shardGroup.allGather(buffers.output.view(-1), buffers.input);
}

void ShardUnit::beginGather(const GatherBuffers& buffers) {
    gatherWork_ = allGather(buffers);
    gatherOutputs_ = {buffers.output};
}

void ShardUnit::beginGather() {
    if (options_.shardGroup.size() > 1) return beginGather(pack());
    options_.network->residency().ensureLoaded();
    std::vector<Tensor> shards;
    shards.reserve(params_.size());
    for (const auto& entry : params_) shards.push_back(entry.second.shard);
    AsyncUpload upload =
        options_.offloaded ? AsyncUpload::begin(shards, options_.device) : AsyncUpload{shards, [] {}};
    gatherOutputs_ = std::move(upload.copies);
    gatherWork_ = {std::move(upload.await)};
}

Tensor ShardUnit::widen(const Param& param, const Tensor& stored) {
    if (param.scales.defined()) return QuantizedWeight{stored, param.scales}.dequantize();
    if (stored.scalar_type() != at::kByte) return stored.to(param.full.scalar_type());
    Tensor values = at::empty(param.full.sizes(), param.full.options());
    ops::dequantizeNf4(stored, values);
    return values;
}

// A shard that needed no transfer has another dtype than its full tensor, so its own storage is never moved.
void ShardUnit::finishGather() {
    std::exchange(gatherWork_, {}).wait();
    std::vector<Tensor> values = std::exchange(gatherOutputs_, {});
    if (options_.shardGroup.size() > 1) values = unpack(values.at(0));
    auto value = values.begin();
    for (const auto& [name, param] : params_) {
        *value = widen(param, *value);
        ++value;
    }
    value = values.begin();
    for (const auto& entry : params_) moveStorage(*value++, entry.second.full);
    isUnsharded_ = true;
}

void ShardUnit::reshard() {
    if (isGathering()) std::exchange(gatherWork_, {}).wait();
    gatherOutputs_.clear();
    if (!std::exchange(isUnsharded_, false)) return;
    for (const auto& entry : params_) freeStorage(entry.second.full);
}

bool ShardUnit::hasGradients() const {
    return options_.trains &&
           std::ranges::any_of(params_, [](const auto& entry) { return entry.second.full.grad().defined(); });
}

ProcessGroup::Work ShardUnit::reduceGradients() {
    const at::NoGradGuard noGrad;
    const int64_t ranks = options_.shardGroup.size();
    int64_t width = 0;
    for (const auto& entry : params_) width += entry.second.shard.numel();
    const Tensor sent = at::zeros({ranks, width}, at::device(options_.device));

    std::vector<std::pair<Tensor, int64_t>> used;  // shards, with their offsets
    int64_t offset = 0;
    for (const auto& [name, param] : params_) {
        const int64_t size = param.shard.numel();
        if (Tensor gradient = std::exchange(param.full.mutable_grad(), {}); gradient.defined()) {
            gradient = gradient.flatten();
            if (const int64_t padding = ranks * size - gradient.numel(); padding > 0)
                gradient = at::constant_pad_nd(gradient, {0, padding});
            sent.narrow(1, offset, size).copy_(gradient.view({ranks, size}));
            used.emplace_back(param.shard, offset);
        }
        offset += size;
    }
    const Tensor sum = at::empty({width}, sent.options());
    return {[this, sum, used, summed = options_.shardGroup.reduceScatter(sum, sent.view(-1))] {
        summed.wait();
        gradients_ = gradients_.defined() ? gradients_.add_(sum) : sum;
        for (const auto& [shard, start] : used)
            shard.mutable_grad() = gradients_.narrow(0, start, shard.numel());
    }};
}

}  // namespace reelsmith
