#include "trainer/distributed/storage/storage_policy.h"

#include <set>

namespace reelsmith {
namespace {

int64_t bytesAs(at::ScalarType type, int64_t elements) {
    return elements * static_cast<int64_t>(c10::elementSize(type));
}

/// The last ones stay, since the backward pass begins with them.
std::set<std::string> blocksOnHost(const std::vector<ParamInfo>& tensors, int64_t resident) {
    const std::vector<std::string> blocks = offloadableBlocks(tensors);
    if (resident == 0 || resident >= std::ssize(blocks)) return {};
    const int64_t staying = std::max<int64_t>(resident - FrozenStorage::blocksInFlight, 0);
    return {blocks.begin(), blocks.end() - staying};
}

}  // namespace

std::vector<ParamInfo> paramInfos(const ParameterSet& network, const NameFilter& trains) {
    const std::map<std::string, Shape> shapes = network.shapes();
    const std::set<std::string> marked(network.layout.blocks().begin(), network.layout.blocks().end());
    std::vector<ParamInfo> roles;
    roles.reserve(shapes.size());
    for (const std::string& name : network.names()) {
        const std::string block = network.layout.blockOf(name);
        roles.push_back({name, shapes.at(name), block, marked.contains(block),
                         network.slot(name).isMatmulWeight, trains(name), network.autocastPolicy});
    }
    return roles;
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

int64_t StoragePolicy::deviceBytes(const ParamInfo& tensor) const {
    const int64_t scales = stored == at::kChar ? bytesAs(read, tensor.shape.at(0)) : 0;
    return scales + (onHost ? 0 : bytesAs(stored, tensor.elements()) / shardGroup);
}

int64_t StoragePolicy::hostBytes(const ParamInfo& tensor) const {
    return onHost ? bytesAs(stored, tensor.elements()) / shardGroup : 0;
}

int64_t StoragePolicy::unshardedBytes(const ParamInfo& tensor) const {
    return needsUnshard() ? bytesAs(read, tensor.elements()) : 0;
}

int64_t StoragePolicy::prefetchBytes(const ParamInfo& tensor) const {
    return moves() ? bytesAs(tensor.trains ? read : stored, tensor.elements()) : 0;
}

// An operand that moves or is narrowed is read in the precision that autocast would give it. That halves the
// traffic, and autograd then saves the lent tensor itself, which can be freed, and not a cast of it.
std::vector<StoragePolicy> StorageRule::operator()(const std::vector<ParamInfo>& tensors) const {
    const std::set<std::string> swapped = blocksOnHost(tensors, frozen.residentBlocks);
    const auto keepingOf = [&](const ParamInfo& tensor) {
        StoragePolicy policy{.shardGroup = tensor.trains ? trainedShardCount : frozenShardCount,
                             .onHost = !tensor.trains && (frozen.onHost || swapped.contains(tensor.block))};
        const bool narrows =
            !tensor.trains && tensor.isInMarkedBlock && frozen.precision != FrozenStorage::Precision::Fp32;
        if (!tensor.isMatmulWeight || (!narrows && !policy.moves())) return policy;
        policy.read = computeDtype(tensor.autocastPolicy, precision);
        if (!tensor.trains) policy.stored = policy.read;
        if (narrows && policy.read == at::kFloat) policy.stored = at::kBFloat16;
        if (narrows && frozen.precision == FrozenStorage::Precision::Int8) policy.stored = at::kChar;
        return policy;
    };
    std::vector<StoragePolicy> policies(tensors.size());
    std::ranges::transform(tensors, policies.begin(), keepingOf);
    return policies;
}

}  // namespace reelsmith
