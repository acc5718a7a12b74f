#include "trainer/run/checkpoints.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>

namespace reelsmith {
namespace {

constexpr auto manifestName = "manifest.json";

Manifest::Sum sumOf(const fs::path& path) {
    const File file(path, O_RDONLY);
    const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
    if (!state) throw std::bad_alloc();
    XXH3_64bits_reset(state.get());
    std::vector<char> buffer(size_t{1} << 20U);
    int64_t bytes = 0;
    for (ssize_t count = 0; (count = ::read(file.descriptor(), buffer.data(), buffer.size())) != 0;) {
        if (count < 0 && errno == EINTR) continue;
        if (count < 0)
            throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
        XXH3_64bits_update(state.get(), buffer.data(), count);
        bytes += count;
    }
    return {bytes, fmt::format("{:016x}", XXH3_64bits_digest(state.get()))};
}

/// Of the values, in the order of their keys, so that the layout of the text does not count.
std::string sumOf(nlohmann::json manifest) {
    manifest.erase("checksum");
    const std::string text = manifest.dump();
    return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

Manifest parseManifest(const JsonFile& json) {
    Manifest manifest{.recipe = json.get<std::string>("recipe"),
                      .step = json.get<int64_t>("step"),
                      .samples = json.get<int64_t>("samples"),
                      .clips = json.get<int64_t>("clips"),
                      .counters = json.get<std::map<std::string, double>>("counters")};
    if (json.has("val_loss")) manifest.validationLoss = json.get<double>("val_loss");
    for (const auto& [name, sum] : json.get<std::map<std::string, nlohmann::json>>("files"))
        manifest.files[name] = {sum.at("bytes"), sum.at("xxh3")};
    return manifest;
}

}  // namespace

void sealCheckpoint(const fs::path& folder, Manifest manifest) {
    Json json{{"format", checkpointFormat},
              {"recipe", manifest.recipe},
              {"step", manifest.step},
              {"samples", manifest.samples},
              {"clips", manifest.clips}};
    if (std::isfinite(manifest.validationLoss.value_or(NAN))) json["val_loss"] = *manifest.validationLoss;
    json["counters"] = manifest.counters;
    for (const auto& entry : fs::directory_iterator(folder))
        manifest.files[entry.path().filename()] = sumOf(entry.path());
    for (const auto& [name, sum] : manifest.files)
        json["files"][name] = {{"bytes", sum.bytes}, {"xxh3", sum.hash}};
    json["checksum"] = sumOf(nlohmann::json(json));
    writeAtomically(folder / manifestName, dumpJson(json, 2) + "\n", Durability::Cached);
}

Manifest readManifest(const fs::path& folder) {
    std::optional<JsonFile> json;
    try {
        json.emplace(folder / manifestName);
        if (json->get<std::string>("checksum") != sumOf(json->root()))
            json->reject("checksum", "does not match");
    } catch (const BadInput& error) {
        throw DamagedCheckpoint("{}", error.what());
    }
    json->expectFormat(checkpointFormat);
    return parseManifest(*json);
}

Manifest verifyCheckpoint(const fs::path& folder, Needed needed) {
    Manifest manifest = readManifest(folder);
    for (const auto& [name, expected] : manifest.files) {
        if (needed == Needed::Weights && name.starts_with(optimizerFilePrefix)) continue;
        const std::string file = (folder / name).string();
        std::error_code error;
        const auto bytes = static_cast<int64_t>(fs::file_size(file, error));
        if (error == std::errc::no_such_file_or_directory) throw DamagedCheckpoint("{} is missing", file);
        if (!error && bytes != expected.bytes)
            throw DamagedCheckpoint("{} has {} bytes, not {}", file, bytes, expected.bytes);
        try {
            if (sumOf(fs::path(file)) != expected)
                throw DamagedCheckpoint("{} does not match its checksum", file);
        } catch (const std::system_error& failure) {
            // Only a fault of the medium is damage. Permissions and the like can be put right.
            if (failure.code() == std::errc::io_error) throw DamagedCheckpoint("{}", failure.what());
            throw BadInput("{}", failure.what());
        }
    }
    return manifest;
}

SoundCheckpoint newestSoundCheckpoint(const RunFolder& run, Needed needed) {
    SoundCheckpoint found;
    for (std::vector<int64_t> steps = run.checkpointSteps(); !steps.empty(); steps.pop_back()) {
        try {
            const Manifest manifest = verifyCheckpoint(run.checkpoint(steps.back()), needed);
            if (manifest.step != steps.back())
                throw DamagedCheckpoint("{} holds step {}", run.checkpoint(steps.back()).string(),
                                        manifest.step);
            found.manifest = manifest;
            return found;
        } catch (const DamagedCheckpoint& error) {
            found.damaged[steps.back()] = error.what();
        }
    }
    if (found.damaged.empty()) return found;
    throw BadInput("every checkpoint of the run in {} is damaged; in the newest, {}", run.root().string(),
                   found.damaged.rbegin()->second);
}

fs::path setAside(const RunFolder& run, int64_t step) {
    fs::path aside = freshPath(run.checkpoints(), "damaged-" + run.checkpoint(step).filename().string());
    fs::rename(run.checkpoint(step), aside);
    return aside;
}

std::vector<int64_t> bestCheckpoints(const RunFolder& run) {
    std::set<std::pair<double, int64_t>> ranking;
    for (const int64_t step : run.checkpointSteps()) {
        try {
            if (const auto loss = readManifest(run.checkpoint(step)).validationLoss)
                ranking.emplace(*loss, step);
        } catch (const DamagedCheckpoint&) {
            continue;
        }
    }
    std::vector<int64_t> steps;
    steps.reserve(ranking.size());
    for (const auto& entry : ranking) steps.push_back(entry.second);
    return steps;
}

std::vector<int64_t> pruneCheckpoints(const RunFolder& run, const Retention& keep) {
    std::vector<int64_t> steps = run.checkpointSteps();
    if (keep.last == 0 || std::ssize(steps) <= keep.last) return {};
    steps.resize(steps.size() - keep.last);
    std::vector<int64_t> best = bestCheckpoints(run);
    best.resize(std::min(keep.best, std::ssize(best)));
    std::erase_if(steps, [&](int64_t step) {
        return keep.listed.contains(step) || std::ranges::count(best, step) > 0;
    });
    for (const int64_t step : steps) removeFolder(run.checkpoint(step));
    return steps;
}

}  // namespace reelsmith
