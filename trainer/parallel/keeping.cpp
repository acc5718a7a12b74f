#include "trainer/parallel/keeping.h"

#include <set>

namespace reelsmith {
namespace {

int64_t bytesAs(at::ScalarType type, int64_t elements) {
    return elements * static_cast<int64_t>(c10::elementSize(type));
}

/// The last ones stay, since the backward pass begins with them.
std::set<std::string> blocksOnHost(const std::vector<TensorRole>& tensors, int64_t resident) {
    const std::vector<std::string> blocks = swappableBlocks(tensors);
    if (resident == 0 || resident >= std::ssize(blocks)) return {};
    const int64_t staying = std::max<int64_t>(resident - FrozenStorage::blocksInTransit, 0);
    return {blocks.begin(), blocks.end() - staying};
}

}  // namespace

std::vector<TensorRole> rolesIn(const ParameterSet& network, const NameFilter& trains) {
    const std::map<std::string, Shape> shapes = network.shapes();
    const std::set<std::string> marked(network.blocks().begin(), network.blocks().end());
    std::vector<TensorRole> roles;
    roles.reserve(shapes.size());
    for (const std::string& name : network.names()) {
        const std::string block = network.blockOf(name);
        roles.push_back({name, shapes.at(name), block, marked.contains(block), network.isOperand(name),
                         trains(name), network.autocasting()});
    }
    return roles;
}

std::vector<std::string> swappableBlocks(const std::vector<TensorRole>& tensors) {
    std::vector<std::string> blocks;
    std::set<std::string> seen;
    for (const TensorRole& tensor : tensors) {
        if (tensor.isInMarkedBlock && !tensor.trains && seen.insert(tensor.block).second)
            blocks.push_back(tensor.block);
    }
    return blocks;
}

int64_t Keeping::deviceBytes(const TensorRole& tensor) const {
    const int64_t scales = stored == at::kChar ? bytesAs(read, tensor.shape.at(0)) : 0;
    return scales + (onHost ? 0 : bytesAs(stored, tensor.elements()) / holders);
}

int64_t Keeping::hostBytes(const TensorRole& tensor) const {
    return onHost ? bytesAs(stored, tensor.elements()) / holders : 0;
}

int64_t Keeping::lentBytes(const TensorRole& tensor) const {
    return isLent() ? bytesAs(read, tensor.elements()) : 0;
}

int64_t Keeping::arrivingBytes(const TensorRole& tensor) const {
    return moves() ? bytesAs(tensor.trains ? read : stored, tensor.elements()) : 0;
}

// An operand that moves or is narrowed is read in the precision that autocast would give it. That halves the
// traffic, and autograd then saves the lent tensor itself, which can be freed, and not a cast of it.
std::vector<Keeping> KeepingRule::operator()(const std::vector<TensorRole>& tensors) const {
    const std::set<std::string> swapped = blocksOnHost(tensors, frozen.residentBlocks);
    const auto keepingOf = [&](const TensorRole& tensor) {
        Keeping keeping{.holders = tensor.trains ? trainedHolders : frozenHolders,
                        .onHost = !tensor.trains && (frozen.onHost || swapped.contains(tensor.block))};
        const bool narrows =
            !tensor.trains && tensor.isInMarkedBlock && frozen.precision != FrozenStorage::Precision::Fp32;
        if (!tensor.isOperand || (!narrows && !keeping.moves())) return keeping;
        keeping.read = computeType(tensor.autocasting, precision);
        if (!tensor.trains) keeping.stored = keeping.read;
        if (narrows && keeping.read == at::kFloat) keeping.stored = at::kBFloat16;
        if (narrows && frozen.precision == FrozenStorage::Precision::Int8) keeping.stored = at::kChar;
        return keeping;
    };
    std::vector<Keeping> keepings(tensors.size());
    std::ranges::transform(tensors, keepings.begin(), keepingOf);
    return keepings;
}

}  // namespace reelsmith
