#include "trainer/run/checkpoint/branch.h"

#include <fcntl.h>

#include <algorithm>
#include <fstream>

#include "trainer/base/io/new_folder.h"
#include "trainer/config/values/list_values.h"
#include "trainer/run/checkpoint/checkpoint_choice.h"
#include "trainer/run/control/status.h"
#include "trainer/run/metrics/tensorboard.h"
#include "trainer/run/settings/history.h"
#include "trainer/run/settings/saved_config.h"

namespace reelsmith {
namespace {

/// Hard-links the files, since the engine never modifies those of a checkpoint or a preview. Text files,
/// which a user might edit, are copied.
void linkOrCopyFiles(const fs::path& from, const fs::path& to) {
    fs::create_directories(to);
    for (const auto& entry : fs::directory_iterator(from)) {
        if (!entry.is_regular_file()) continue;
        const fs::path source = fs::canonical(entry);
        const fs::path target = to / entry.path().filename();
        const bool isText = target.extension() == ".json" || target.extension() == ".yaml";
        std::error_code cannotLink;
        if (!isText) fs::create_hard_link(source, target, cannotLink);
        if (isText || cannotLink) fs::copy_file(source, target);
    }
}

void linkPreviews(const RunFolder& parent, const RunFolder& branch, int64_t step) {
    if (fs::exists(parent.firstBatch())) linkOrCopyFiles(parent.firstBatch(), branch.firstBatch());
    for (const int64_t shown : parent.sampleSteps()) {
        if (shown <= step) linkOrCopyFiles(parent.sample(shown), branch.sample(shown));
    }
}

/// The checkpoint's settings, but with the run's paths, which are updated when a model or the dataset moves.
Config settingsAt(const Catalog& catalog, const RunFolder& parent, int64_t step) {
    const Config recorded = loadSavedConfig(catalog, parent.root());
    Config config = loadSavedConfig(catalog, parent.checkpoint(step));
    if (&recorded.schema() != &config.schema()) return config;
    for (const Setting& setting : config.schema().settings) {
        const Value& now = recorded.value(setting.key);
        // A list of other files would not pair with the checkpoint's prompts and strengths.
        const bool hasMoved =
            setting.isPathList() && fileNamesIn(now) == fileNamesIn(config.value(setting.key));
        if (setting.isPath() || hasMoved) config = config.with(setting.key, now);
    }
    return config;
}

/// The branch inherits its parent's history under a new run id, which its manifest gets too.
void copyHistory(const RunFolder& parent, const RunFolder& branch, const Config& config, int64_t step) {
    History history = History::read(parent, config.schema());
    history.runId = uniqueName();
    history.continueFrom(step, config);
    history.write(branch);
    Manifest manifest = readManifest(branch.checkpoint(step));
    manifest.runId = history.runId;
    writeManifest(branch.checkpoint(step), manifest, Durability::Cached);
}

void copyMetrics(const RunFolder& parent, const RunFolder& branch, int64_t step, bool withTensorBoard) {
    std::optional<EventWriter> events;
    if (withTensorBoard) events.emplace(branch, 0, 0);
    std::ifstream source(parent.metrics());
    if (!source && fs::exists(parent.metrics())) throw BadInput("cannot read {}", parent.metrics().string());
    std::string kept;
    for (std::string line; std::getline(source, line);) {
        const std::optional<MetricsRow> row = MetricsRow::parse(line);
        if (!row) continue;
        if (row->step > step) break;
        kept += line + '\n';
        if (events) events->append(*row);
    }
    File(branch.metrics(), O_WRONLY | O_CREAT).write(kept);
}

void writeStatus(const RunFolder& parent, const RunFolder& branch, const Config& config, int64_t step) {
    int64_t total = config.span("train.steps").plainSteps();
    if (total == 0) total = readStatus(parent).value_or(RunStatus{}).totalSteps;  // a length in epochs
    const StatusPublisher once(
        branch,
        {.state = RunState::Stopped, .step = step, .totalSteps = std::max(total, step), .savedStep = step});
    if (!branch.containsRun()) throw std::runtime_error("cannot write the status of the branch");
}

RunFolder defaultBranchFolder(const RunFolder& parent, int64_t step) {
    const std::string name = fmt::format("{}-from-{}", parent.root().string(), step);
    fs::path folder = name;
    for (int copy = 2; fs::exists(folder); ++copy) folder = fmt::format("{}-{}", name, copy);
    return RunFolder(folder);
}

void expectOutside(const RunFolder& parent, const RunFolder& branch) {
    if (std::ranges::mismatch(parent.root(), branch.root()).in1 != parent.root().end()) return;
    throw BadInput("{} is within the run that it would branch from; choose another folder",
                   branch.root().string());
}

}  // namespace

RunFolder branchRun(const Catalog& catalog, const RunFolder& parent, const std::string& step,
                    const fs::path& folder, Log& log) {
    parent.expectRun();
    if (!folder.empty()) {  // before the checksums, which take long
        expectEmptyFolder(folder);
        expectOutside(parent, RunFolder(folder));
    }
    const int64_t start = chooseCheckpoint(parent, step, CheckpointScope::Everything, log).step;
    const Config config = settingsAt(catalog, parent, start);
    RunFolder branch = folder.empty() ? defaultBranchFolder(parent, start) : RunFolder(folder);
    publishNewFolder(branch.root(), [&](const fs::path& partial) {
        const RunFolder made(partial);
        linkOrCopyFiles(parent.checkpoint(start), made.checkpoint(start));
        for (const auto& file : readManifest(made.checkpoint(start)).files) {
            if (!fs::exists(made.checkpoint(start) / file.first))
                throw BadInput("the checkpoint of step {} was removed meanwhile", start);
        }
        copyHistory(parent, made, config, start);
        linkPreviews(parent, made, start);
        copyMetrics(parent, made, start, config.flag("output.tensorboard"));
        writeAtomically(made.config(), config.toYaml());
        Log ownLog;
        ownLog.appendTo(made.log());
        ownLog.info(fmt::format("Branched from step {} of {}", start, parent.root().string()));
        writeStatus(parent, made, config, start);
    });
    return branch;
}

}  // namespace reelsmith
