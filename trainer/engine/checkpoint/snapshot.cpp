#include "trainer/engine/checkpoint/snapshot.h"

#include "trainer/weights/files/safetensors.h"

namespace reelsmith {
namespace {

constexpr std::string_view emaSuffix = ".ema.safetensors";

}  // namespace

std::string weightsFile(const std::string& network, WeightKind kind) {
    return fmt::format("{}{}", network, kind == WeightKind::Ema ? emaSuffix : ".safetensors");
}

std::string optimizerFile(const std::string& update) {
    return fmt::format("{}{}.safetensors", optimizerFilePrefix, update);
}

Snapshot::Snapshot(Manifest description, std::map<std::string, NamedTensors> files)
    : manifest(std::move(description)), files_(std::move(files)) {
    for (auto& file : files_) {
        for (auto& [name, tensor] : file.second)
            tensor = tensor.detach().to(at::device(at::kCPU), /*non_blocking=*/false, /*copy=*/true,
                                        at::MemoryFormat::Contiguous);
    }
}

int64_t Snapshot::bytes() const {
    size_t total = 0;
    for (const auto& file : files_) {
        for (const auto& entry : file.second) total += entry.second.nbytes();
    }
    return static_cast<int64_t>(total);
}

void Snapshot::write(const fs::path& folder) const {
    for (const auto& file : files_) {
        const auto values = [&](const std::string& name) {
            return isCopy() ? file.second.at(name) : fetch_(file.first, name);
        };
        writeSafetensors(folder / file.first, file.second, values, {});
    }
    writeAtomically(folder / "config.yaml", config, Durability::Cached);
    finalizeCheckpoint(folder, manifest);
}

void takeSnapshot(const Manifest& manifest, const std::map<std::string, LocalShards>& files,
                  const ProcessGroup& shardGroup, const std::function<void(Snapshot)>& use) {
    std::map<std::string, NamedTensors> tensors;
    std::map<std::pair<std::string, std::string>, size_t> indices;
    std::vector<LocalShard> all;
    for (const auto& [file, shards] : files) {
        for (const auto& [name, shard] : shards) {
            tensors[file][name] =
                shardGroup.size() == 1
                    ? shard.local
                    : at::empty(shard.shape, at::device(at::kMeta).dtype(shard.local.dtype()));
            indices[{file, name}] = all.size();
            all.push_back(shard);
        }
    }
    if (shardGroup.size() == 1) return use({manifest, std::move(tensors)});
    gatherOnFirstRank(all, shardGroup, [&](const FetchFullTensor& fetch) {
        use({manifest, std::move(tensors), [&](const std::string& file, const std::string& name) {
                 return fetch(indices.at({file, name}));
             }});
    });
}

void loadShards(const fs::path& file, const LocalShards& shards, const ProcessGroup& shardGroup) {
    const TensorFile stored(file);
    if (stored.entries().size() != shards.size())
        throw BadInput("{} was saved with other tensors training, or with another optimizer", file.string());
    for (const auto& [name, shard] : shards) {
        const auto entry = stored.entries().find(name);
        if (entry == stored.entries().end() || entry->second.shape != shard.shape)
            throw BadInput("{} has no {} of the right shape", file.string(), name);
        fillLocalShard(shard.local, stored.read(name), shardGroup);
    }
}

bool hasEma(const Manifest& manifest) {
    return std::ranges::any_of(manifest.files,
                               [](const auto& file) { return file.first.ends_with(emaSuffix); });
}

void bindCheckpoint(Recipe& recipe, const fs::path& folder, const Manifest& manifest, WeightKind kind) {
    for (const Network& network : recipe.networks()) {
        const std::string file = weightsFile(network.name, network.usesEma ? kind : WeightKind::Trained);
        if (manifest.files.contains(file)) network.parameters->loader().overlay(TensorFile(folder / file));
    }
}

}  // namespace reelsmith
