#include "trainer/distributed/storage/storage_policy.h"

#include <set>

#include "trainer/ops/nf4.h"

namespace reelsmith {
namespace {

int64_t bytesAs(at::ScalarType type, int64_t elements) {
    return elements * static_cast<int64_t>(c10::elementSize(type));
}

/// The last blocks stay resident, since the backward pass begins with them.
std::set<std::string> blocksOnHost(const std::vector<ParamInfo>& tensors, int64_t resident) {
    const std::vector<std::string> blocks = offloadableBlocks(tensors);
    if (resident == 0 || resident >= std::ssize(blocks)) return {};
    const int64_t kept = std::max<int64_t>(resident - FrozenStorage::blocksInFlight, 0);
    return {blocks.begin(), blocks.end() - kept};
}

}  // namespace

std::vector<ParamInfo> paramInfos(const ParameterSet& network, const NameFilter& trains, NetworkUse use) {
    const std::map<std::string, Shape> shapes = network.shapes();
    const std::set<std::string> marked(network.layout.blocks().begin(), network.layout.blocks().end());
    std::vector<ParamInfo> infos;
    infos.reserve(shapes.size());
    for (const std::string& name : network.names()) {
        const std::string block = network.layout.blockOf(name);
        infos.push_back({name, shapes.at(name), block, marked.contains(block),
                         network.slot(name).isMatmulWeight, trains(name), network.autocastPolicy, use});
    }
    return infos;
}

std::vector<std::string> offloadableBlocks(const std::vector<ParamInfo>& tensors) {
    std::vector<std::string> blocks;
    std::set<std::string> seen;
    for (const ParamInfo& tensor : tensors) {
        if (tensor.isInMarkedBlock && !tensor.trains && seen.insert(tensor.block).second)
            blocks.push_back(tensor.block);
    }
    return blocks;
}

int64_t StoragePolicy::storedBytes(const ParamInfo& tensor) const {
    return storageDtype == at::kByte ? nf4::packedBytes(tensor.elements())
                                     : bytesAs(storageDtype, tensor.elements());
}

int64_t StoragePolicy::deviceBytes(const ParamInfo& tensor) const {
    const int64_t scales = storageDtype == at::kChar ? bytesAs(readDtype, tensor.shape.at(0)) : 0;
    return scales + (onHost ? 0 : storedBytes(tensor) / shardCount);
}

int64_t StoragePolicy::hostBytes(const ParamInfo& tensor) const {
    return onHost ? storedBytes(tensor) / shardCount : 0;
}

int64_t StoragePolicy::unshardedBytes(const ParamInfo& tensor) const {
    return needsUnshard() ? bytesAs(readDtype, tensor.elements()) : 0;
}

int64_t StoragePolicy::prefetchBytes(const ParamInfo& tensor) const {
    if (!isTransferred()) return 0;
    return tensor.trains ? bytesAs(readDtype, tensor.elements()) : storedBytes(tensor);
}

// A matmul weight that is transferred or compressed is read in autocast's dtype. That halves the traffic, and
// autograd then saves the unsharded tensor itself, whose storage can be freed, and not a cast of it.
std::vector<StoragePolicy> StorageRule::operator()(const std::vector<ParamInfo>& tensors) const {
    const NetworkUse use = tensors.empty() ? NetworkUse::Model : tensors.front().use;
    const std::set<std::string> offloaded = blocksOnHost(
        tensors, use == NetworkUse::Model ? frozen.residentBlocks : frozen.residentEncoderBlocks);
    const auto policyOf = [&](const ParamInfo& tensor) {
        StoragePolicy policy{.shardCount = tensor.trains ? trainedShardCount : frozenShardCount,
                             .onHost = !tensor.trains && (frozen.onHost || offloaded.contains(tensor.block))};
        const bool isCompressed =
            !tensor.trains && tensor.isInMarkedBlock && frozen.precision != FrozenStorage::Precision::Fp32;
        if (!tensor.isMatmulWeight || (!isCompressed && !policy.isTransferred())) return policy;
        policy.readDtype = computeDtype(tensor.autocastPolicy, precision);
        if (!tensor.trains) policy.storageDtype = policy.readDtype;
        if (isCompressed && policy.readDtype == at::kFloat) policy.storageDtype = at::kBFloat16;
        if (isCompressed && frozen.precision == FrozenStorage::Precision::Int8)
            policy.storageDtype = at::kChar;
        // An encoder's errors would be in every cached result, and it has gone before the model trains.
        if (isCompressed && frozen.precision == FrozenStorage::Precision::Nf4)
            policy.storageDtype = use == NetworkUse::Encoder ? at::kChar : at::kByte;
        return policy;
    };
    std::vector<StoragePolicy> policies(tensors.size());
    std::ranges::transform(tensors, policies.begin(), policyOf);
    return policies;
}

}  // namespace reelsmith
