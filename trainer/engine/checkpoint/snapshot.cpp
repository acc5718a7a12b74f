#include "trainer/engine/checkpoint/snapshot.h"

#include <random>

#include "trainer/weights/files/safetensors.h"

namespace reelsmith {
namespace {

constexpr std::string_view averagedSuffix = ".ema.safetensors";

}  // namespace

std::string weightsFile(const std::string& network, WeightKind kind) {
    return fmt::format("{}{}", network, kind == WeightKind::Ema ? averagedSuffix : ".safetensors");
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
        for (const auto& [name, portion] : shards) {
            tensors[file][name] =
                shardGroup.size() == 1
                    ? portion.local
                    : at::empty(portion.shape, at::device(at::kMeta).dtype(portion.local.dtype()));
            indices[{file, name}] = all.size();
            all.push_back(portion);
        }
    }
    if (shardGroup.size() == 1) return use({manifest, std::move(tensors)});
    gatherOnFirstRank(all, shardGroup, [&](const FetchFullTensor& fetch) {
        use({manifest, std::move(tensors), [&](const std::string& file, const std::string& name) {
                 return fetch(indices.at({file, name}));
             }});
    });
}

void fillFrom(const fs::path& file, const LocalShards& shards, const ProcessGroup& shardGroup) {
    const TensorFile stored(file);
    if (stored.entries().size() != shards.size())
        throw BadInput("{} was saved with other tensors training, or with another optimizer", file.string());
    for (const auto& [name, portion] : shards) {
        const auto entry = stored.entries().find(name);
        if (entry == stored.entries().end() || entry->second.shape != portion.shape)
            throw BadInput("{} has no {} of the right shape", file.string(), name);
        fillLocalShard(portion.local, stored.read(name), shardGroup);
    }
}

bool hasEma(const Manifest& manifest) {
    return std::ranges::any_of(manifest.files,
                               [](const auto& file) { return file.first.ends_with(averagedSuffix); });
}

void bindCheckpoint(Recipe& recipe, const fs::path& folder, const Manifest& manifest, WeightKind kind) {
    for (const Network& network : recipe.networks()) {
        const std::string file = weightsFile(network.name, network.usesEma ? kind : WeightKind::Trained);
        if (manifest.files.contains(file)) network.parameters->loader().overlay(TensorFile(folder / file));
    }
}

void loadNetworksLazily(Recipe& recipe, Seed seed, Device device) {
    for (const Network& network : recipe.networks())
        network.parameters->residency().loadLazily(device, seed / "weights" / network.name);
}

void loadModel(Recipe& recipe, Activity activity) {
    const std::vector<ParameterSet*> encoders = recipe.encoders().networks();
    for (const Network& network : recipe.networks()) {
        if (activity == Activity::Sampling && !network.usedInPreviews) continue;
        if (std::ranges::count(encoders, network.parameters) == 0)
            network.parameters->residency().ensureLoaded();
    }
}

int64_t chooseSeed(const Config& config) {
    const auto* given = std::get_if<int64_t>(&config.value("seed"));
    return given != nullptr ? *given : int64_t{std::random_device()()};
}

}  // namespace reelsmith
