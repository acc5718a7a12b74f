#include "app/pages/ship/checkpoint_list.h"

#include <QFileInfo>

#include <algorithm>

#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/checkpoint/checkpoints.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

CheckpointInfo inspect(const RunFolder& run, int64_t step) {
    const fs::path folder = run.checkpoint(step);
    CheckpointInfo info{.step = step, .saved = QFileInfo(pathToQt(folder / "manifest.json")).lastModified()};
    try {
        const Manifest manifest = readManifest(folder);
        info.validationLoss = manifest.validationLoss;
        info.previewPictures = manifest.previewPictures;
        for (const auto& [name, expected] : manifest.files) {
            std::error_code absent;
            const auto bytes = static_cast<int64_t>(fs::file_size(folder / name, absent));
            if (!absent) info.bytes += bytes;
            if (name.ends_with(".ema.safetensors")) info.hasEma = true;
            if (absent && name.starts_with(optimizerFilePrefix)) {
                info.hasOptimizer = false;
            } else if (absent) {
                info.errorString = fmt::format("{}: {}", name, absent.message());
            } else if (bytes != expected.bytes) {
                info.errorString = fmt::format("{} has {} bytes, not {}", name, bytes, expected.bytes);
            }
        }
    } catch (const BadInput& error) {
        info.errorString = error.what();
    }
    return info;
}

/// Nullopt if a checkpoint is unreadable; its own row shows the error.
std::optional<int64_t> bestStep(const RunFolder& run) {
    try {
        const std::vector<int64_t> ranking = bestCheckpoints(run);
        return ranking.empty() ? std::nullopt : std::optional(ranking.front());
    } catch (const BadInput&) {
        return std::nullopt;
    }
}

/// Nullopt if it is invalid; the engine reports that when it is run.
std::optional<Config> recordOf(const RunFolder& run) {
    try {
        return loadSavedConfig(recipeCatalog(), run.root());
    } catch (const BadInput&) {
        return std::nullopt;
    }
}

}  // namespace

CheckpointList listCheckpoints(const RunFolder& run) {
    CheckpointList list{.config = recordOf(run)};
    const std::optional<int64_t> best = bestStep(run);
    const std::vector<int64_t> steps = run.checkpointSteps();
    list.checkpoints.reserve(steps.size());
    for (const int64_t step : steps) list.checkpoints.emplace_back(inspect(run, step)).isBest = step == best;
    std::ranges::reverse(list.checkpoints);
    return list;
}

}  // namespace reelsmith
