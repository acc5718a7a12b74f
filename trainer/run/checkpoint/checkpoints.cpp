#include "trainer/run/checkpoint/checkpoints.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "trainer/run/settings/history.h"

namespace reelsmith {
namespace {

constexpr auto manifestName = "manifest.json";

Manifest::Checksum checksumOf(const fs::path& path) {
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

/// Hashes the JSON with sorted keys, so that formatting does not matter.
std::string checksumOf(nlohmann::json manifest) {
    manifest.erase("checksum");
    const std::string text = manifest.dump();
    return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

Manifest parseManifest(const JsonFile& json) {
    Manifest manifest{.runId = json.get<std::string>("run", ""),
                      .recipe = json.get<std::string>("recipe"),
                      .step = json.get<int64_t>("step"),
                      .samples = json.get<int64_t>("samples"),
                      .clips = json.get<int64_t>("clips"),
                      .samplesPerStep = json.get<int64_t>("samples_per_step", 0),
                      .dataDigest = json.get<std::string>("data"),
                      .validationDigest = json.get<std::string>("held_out"),
                      .pinned = json.get<bool>("listed"),
                      .frozenDigest = json.get<std::string>("frozen"),
                      .startDigest = json.get<std::string>("start", ""),
                      .validationSetup = json.get<std::string>("val_setup", ""),
                      .counters = json.get<std::map<std::string, double>>("counters")};
    for (const auto& part : json.get<std::vector<nlohmann::json>>("model", {}))
        manifest.model.parts.push_back({part.at("file"), part.at("fields")});
    if (constexpr auto key = "adapted_convolutions"; json.has(key))
        manifest.adaptedConvolutions = json.get<std::set<std::string>>(key);
    manifest.loraMetadata = json.get<decltype(manifest.loraMetadata)>("lora_metadata", {});
    manifest.previewPictures = json.get<std::vector<std::string>>("preview_pictures", {});
    if (json.has("val_loss")) manifest.validationLoss = json.get<double>("val_loss");
    for (const auto& [name, sum] : json.get<std::map<std::string, nlohmann::json>>("files"))
        manifest.files[name] = {sum.at("bytes"), sum.at("xxh3")};
    return manifest;
}

bool isFromOtherRun(const Manifest& manifest, const std::string& runId) {
    return !runId.empty() && !manifest.runId.empty() && manifest.runId != runId;
}

/// This run's checkpoints whose files have the expected sizes. Checksums are not verified.
std::map<int64_t, Manifest> intactCheckpoints(const RunFolder& run) {
    const std::string runId = readRunId(run);
    std::map<int64_t, Manifest> intact;
    for (const int64_t step : run.checkpointSteps()) {
        const auto hasExpectedSize = [&](const auto& file) {
            std::error_code error;
            const auto bytes = fs::file_size(run.checkpoint(step) / file.first, error);
            return error ? file.first.starts_with(optimizerFilePrefix)
                         : std::cmp_equal(bytes, file.second.bytes);
        };
        try {
            Manifest manifest = readManifest(run.checkpoint(step));
            if (!isFromOtherRun(manifest, runId) && std::ranges::all_of(manifest.files, hasExpectedSize))
                intact[step] = std::move(manifest);
        } catch (const DamagedCheckpoint&) {
            continue;
        }
    }
    return intact;
}

std::vector<int64_t> rankByLoss(const std::map<int64_t, Manifest>& checkpoints, const std::string& setup) {
    std::set<std::pair<double, int64_t>> ranking;
    for (const auto& [step, manifest] : checkpoints) {
        if (manifest.validationLoss && manifest.validationSetup == setup)
            ranking.emplace(*manifest.validationLoss, step);
    }
    std::vector<int64_t> steps;
    steps.reserve(ranking.size());
    for (const auto& entry : ranking) steps.push_back(entry.second);
    return steps;
}

}  // namespace

void finalizeCheckpoint(const fs::path& folder, Manifest manifest) {
    for (const auto& entry : fs::directory_iterator(folder))
        manifest.files[entry.path().filename()] = checksumOf(entry.path());
    writeManifest(folder, manifest, Durability::Cached);
}

void pinCheckpoint(const fs::path& folder) {
    Manifest manifest = readManifest(folder);
    if (!std::exchange(manifest.pinned, true)) writeManifest(folder, manifest, Durability::Synced);
}

void writeManifest(const fs::path& folder, const Manifest& manifest, Durability durability) {
    Json json{{"format", checkpointFormat}, {"recipe", manifest.recipe},
              {"step", manifest.step},      {"samples", manifest.samples},
              {"clips", manifest.clips},    {"samples_per_step", manifest.samplesPerStep}};
    json["run"] = manifest.runId;
    json["data"] = manifest.dataDigest;
    json["held_out"] = manifest.validationDigest;
    json["listed"] = manifest.pinned;
    json["frozen"] = manifest.frozenDigest;
    json["start"] = manifest.startDigest;
    if (std::isfinite(manifest.validationLoss.value_or(NAN))) {
        json["val_loss"] = *manifest.validationLoss;
        json["val_setup"] = manifest.validationSetup;
    }
    json["counters"] = manifest.counters;
    for (const auto& [name, fields] : manifest.model.parts)
        json["model"].push_back({{"file", name}, {"fields", fields}});
    if (manifest.adaptedConvolutions) json["adapted_convolutions"] = *manifest.adaptedConvolutions;
    if (!manifest.loraMetadata.empty()) json["lora_metadata"] = manifest.loraMetadata;
    if (!manifest.previewPictures.empty()) json["preview_pictures"] = manifest.previewPictures;
    for (const auto& [name, sum] : manifest.files)
        json["files"][name] = {{"bytes", sum.bytes}, {"xxh3", sum.hash}};
    json["checksum"] = checksumOf(nlohmann::json(json));
    writeAtomically(folder / manifestName, dumpJson(json, 2) + "\n", durability);
}

Manifest readManifest(const fs::path& folder) {
    const fs::path file = folder / manifestName;
    if (::access(file.c_str(), R_OK) != 0 && errno != ENOENT && errno != EIO)
        throw BadInput("cannot read {}: {}", file.string(), std::generic_category().message(errno));
    std::optional<JsonFile> json;
    try {
        json.emplace(file);
        if (json->get<std::string>("checksum") != checksumOf(json->root()))
            json->reject("checksum", "does not match");
    } catch (const BadInput& error) {
        throw DamagedCheckpoint("{}", error.what());
    }
    json->expectFormat(checkpointFormat);
    return parseManifest(*json);
}

Manifest verifyCheckpoint(const fs::path& folder, CheckpointScope scope) {
    Manifest manifest = readManifest(folder);
    for (const auto& [name, expected] : manifest.files) {
        if (scope == CheckpointScope::Weights && name.starts_with(optimizerFilePrefix)) continue;
        const std::string file = (folder / name).string();
        std::error_code error;
        const auto bytes = static_cast<int64_t>(fs::file_size(file, error));
        if (error == std::errc::no_such_file_or_directory) throw DamagedCheckpoint("{} is missing", file);
        if (!error && bytes != expected.bytes)
            throw DamagedCheckpoint("{} has {} bytes, not {}", file, bytes, expected.bytes);
        try {
            if (checksumOf(fs::path(file)) != expected)
                throw DamagedCheckpoint("{} does not match its checksum", file);
        } catch (const std::system_error& failure) {
            // Only an I/O error counts as damage. Permissions and the like can be fixed.
            if (failure.code() == std::errc::io_error) throw DamagedCheckpoint("{}", failure.what());
            throw BadInput("{}", failure.what());
        }
    }
    return manifest;
}

Manifest verifyCheckpoint(const RunFolder& run, int64_t step, CheckpointScope scope) {
    const fs::path folder = run.checkpoint(step);
    Manifest manifest = verifyCheckpoint(folder, scope);
    if (isFromOtherRun(manifest, readRunId(run)))
        throw BadInput("{} was written by another run; move it out of this one", folder.string());
    if (manifest.step != step) throw DamagedCheckpoint("{} holds step {}", folder.string(), manifest.step);
    return manifest;
}

LatestCheckpoint latestValidCheckpoint(const RunFolder& run, CheckpointScope scope) {
    LatestCheckpoint found;
    for (std::vector<int64_t> steps = run.checkpointSteps(); !steps.empty(); steps.pop_back()) {
        try {
            found.manifest = verifyCheckpoint(run, steps.back(), scope);
            return found;
        } catch (const DamagedCheckpoint& error) {
            found.damaged[steps.back()] = error.what();
        }
    }
    if (found.damaged.empty()) return found;
    throw BadInput("every checkpoint of the run in {} is damaged; in the newest, {}", run.root().string(),
                   found.damaged.rbegin()->second);
}

fs::path quarantineCheckpoint(const RunFolder& run, int64_t step, const std::string& reason) {
    fs::path aside =
        timestampedPath(run.checkpoints(), reason + "-" + run.checkpoint(step).filename().string());
    fs::rename(run.checkpoint(step), aside);
    return aside;
}

std::vector<int64_t> bestCheckpoints(const RunFolder& run) {
    const auto checkpoints = intactCheckpoints(run);
    std::string setup;
    for (const auto& entry : checkpoints) {
        if (entry.second.validationLoss) setup = entry.second.validationSetup;
    }
    return rankByLoss(checkpoints, setup);
}

std::vector<int64_t> pruneCheckpoints(const RunFolder& run, const RetentionPolicy& keep) {
    if (keep.last == 0) return {};
    const auto checkpoints = intactCheckpoints(run);
    std::vector<int64_t> steps;
    int64_t left = std::ssize(checkpoints);
    for (const auto& [step, manifest] : checkpoints) {
        if (left-- <= keep.last || manifest.pinned || keep.pinned.contains(step)) continue;
        const auto ranking = rankByLoss(checkpoints, manifest.validationSetup);
        if (manifest.validationLoss && std::ranges::find(ranking, step) - ranking.begin() < keep.best)
            continue;
        removeFolder(run.checkpoint(step));
        steps.push_back(step);
    }
    return steps;
}

}  // namespace reelsmith
