#include "trainer/run/settings/history.h"

#include "trainer/base/json.h"
#include "trainer/config/values/list_values.h"
#include "trainer/run/checkpoint/checkpoints.h"
#include "trainer/run/control/status.h"
#include "trainer/run/settings/saved_config.h"

namespace reelsmith {
namespace {

constexpr auto dataKey = "data.path";

std::optional<History> readFile(const RunFolder& run) {
    std::optional<JsonFile> file;
    try {
        file.emplace(run.history()).expectFormat(runFormat);
        History history{.runId = file->get<std::string>("run")};
        for (const auto& entry : file->get<std::vector<nlohmann::json>>("stretches")) {
            const JsonFile segment(run.history(), entry);
            history.segments.push_back({segment.get<int64_t>("after_step"),
                                        segment.get<std::map<std::string, std::string>>("settings"),
                                        segment.get<std::string>("data")});
        }
        return history;
    } catch (const BadInput&) {
        if (file && file->get("format", 0) > runFormat) throw;
        return std::nullopt;
    }
}

// Settings change only when a run is resumed, which is at a checkpoint.
History reconstruct(const RunFolder& run, const Schema& schema) {
    History history;
    const Catalog sameRecipe{schema};
    int64_t reached = 0;
    for (const int64_t step : run.checkpointSteps()) {
        try {
            const Manifest manifest = readManifest(run.checkpoint(step));
            history.runId = manifest.runId;
            history.continueFrom(reached, loadSavedConfig(sameRecipe, run.checkpoint(step)),
                                 manifest.dataDigest);
            reached = step;
        } catch (const BadInput&) {
            continue;  // damaged, or pruned meanwhile
        }
    }
    if (run.containsRun() && (reached == 0 || readStatus(run).value_or(RunStatus{}).step > reached))
        history.continueFrom(reached, loadSavedConfig(sameRecipe, run.ioPath()));
    if (history.runId.empty()) history.runId = uniqueName();
    return history;
}

}  // namespace

History History::read(const RunFolder& run, const Schema& schema) {
    std::optional<History> stored = readFile(run);
    return stored ? *std::move(stored) : reconstruct(run, schema);
}

void History::write(const RunFolder& run) const {
    Json json{{"format", runFormat}, {"run", runId}, {"stretches", Json::array()}};
    for (const auto& [afterStep, settings, dataDigest] : segments)
        json["stretches"].push_back(
            {{"after_step", afterStep}, {"data", dataDigest}, {"settings", settings}});
    writeAtomically(run.history(), dumpJson(json, 2) + "\n");
}

void History::continueFrom(int64_t step, const Config& config, std::string dataDigest) {
    std::erase_if(segments, [&](const Segment& segment) { return segment.afterStep >= step; });
    Segment next{.afterStep = step, .dataDigest = std::move(dataDigest)};
    for (const Setting& setting : config.schema().settings) {
        // A model may move but not change, and `sample` has no part in training.
        if (setting.isPath() || setting.section() == "sample") continue;
        const Value& value = config.value(setting.key);
        next.settings[setting.key] = formatValue(setting.isPathList() ? fileNamesIn(value) : value);
    }
    std::string& data = next.settings[dataKey] = formatValue(config.value(dataKey));
    if (!segments.empty()) {
        Segment& last = segments.back();
        if (next.dataDigest.empty() || next.dataDigest == last.dataDigest) {  // the same data, perhaps moved
            next.dataDigest = last.dataDigest;
            data = last.settings[dataKey];
        } else if (last.settings[dataKey].starts_with(data)) {
            data += fmt::format(" as edited ({:.4})", next.dataDigest);
        }
        if (last.settings == next.settings) return;
    }
    segments.push_back(std::move(next));
}

std::string readRunId(const RunFolder& run) {
    return readFile(run).value_or(History{}).runId;
}

}  // namespace reelsmith
