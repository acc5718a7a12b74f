#include "trainer/jobs/queue/outcome.h"

#include <algorithm>

#include "trainer/base/io/line_tail.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/run/control/requests.h"

namespace reelsmith {
namespace {

/// A run that itself brings the machine down must not do so for ever.
constexpr int64_t maxStartsWithoutProgress = 3;

/// One from a newer Reelsmith counts as none, and the engine then says why it refuses the folder.
std::optional<RunStatus> anyStatus(const QueueEntry& entry) try {
    return readStatus(RunFolder(entry.folder));
} catch (const BadInput&) {
    return std::nullopt;
}

/// The errors that an engine printed, without their positions in `config`, which the user did not write.
std::string errorLines(const TextList& output, const fs::path& config) {
    constexpr std::string_view prefix = "error: ";
    std::string text;
    for (std::string_view line : output) {
        if (!line.starts_with(prefix)) continue;
        line.remove_prefix(prefix.size());
        const size_t placeEnd = line.find(": ", config.native().size());
        if (line.starts_with(config.native()) && placeEnd != std::string_view::npos)
            line.remove_prefix(placeEnd + 2);
        text += fmt::format("{}{}", text.empty() ? "" : "\n", line);
    }
    return text;
}

void fail(QueueEntry& entry, std::string cause) {
    entry.state = EntryState::Failed;
    entry.error = std::move(cause);
}

void requeue(QueueEntry& entry, const std::optional<RunStatus>& status) {
    entry.startsWithoutProgress =
        status && status->savedStep > entry.savedStep ? 0 : entry.startsWithoutProgress + 1;
    entry.state = EntryState::Waiting;
    if (entry.startsWithoutProgress >= maxStartsWithoutProgress)
        fail(entry, fmt::format("It was interrupted {} times in a row before it could save.",
                                maxStartsWithoutProgress));
}

}  // namespace

void updateHadRun(QueueEntry& entry) {
    entry.hadRun = entry.hadRun || RunFolder(entry.folder).containsRun();
}

bool isRunMissing(const QueueEntry& entry) {
    return entry.hadRun && !RunFolder(entry.folder).containsRun();
}

void failAsMissing(QueueEntry& entry) {
    fail(entry, fmt::format("Its folder is gone. Put {} back and retry, or queue a new run.",
                            entry.folder.string()));
}

void markStarted(QueueEntry& entry) {
    updateHadRun(entry);
    const RunStatus before = anyStatus(entry).value_or(RunStatus{});
    entry.state = EntryState::Running;
    entry.generation = before.generation;
    entry.savedStep = before.savedStep;
}

std::optional<RunStatus> latestStatus(const QueueEntry& entry) {
    const auto status = anyStatus(entry);
    return status && status->generation != entry.generation ? status : std::nullopt;
}

bool isStopPending(const RunFolder& folder) {
    return std::ranges::count(pendingRequests(folder), Request::Stop, &RequestFile::request) > 0;
}

void resolveEndedEntry(QueueEntry& entry, const EngineEnd& end) {
    const RunFolder folder(entry.folder);
    const auto status = latestStatus(entry);
    const RunState state = status ? status->state : RunState::Starting;
    const TextList output = LineTail(folder.launchOutput()).read();
    const bool signalled = std::ranges::count(output, stoppedBySignalMessage) > 0;
    const bool stoppedOnPurpose = state == RunState::Stopped && (end.runnerSurvived || !signalled);

    if (state == RunState::Finished) {
        entry.state = EntryState::Finished;
    } else if (status && state == RunState::Failed) {
        fail(entry, status->error);
    } else if (entry.stopWanted || stoppedOnPurpose || (status && isStopPending(folder))) {
        entry.state = EntryState::Stopped;
    } else if (std::error_code unreachable; isRunMissing(entry) || !fs::exists(entry.folder, unreachable)) {
        failAsMissing(entry);  // starting it made the folder, even if no runner saw a run begin there
    } else if (const std::string cause = errorLines(output, folder.launchConfig()); !cause.empty()) {
        fail(entry, cause);
    } else if (end.runnerSurvived) {
        fail(entry, end.exitMessage.value_or("The engine ended without a word, as if it had been killed."));
    } else {
        requeue(entry, status);
    }
}

}  // namespace reelsmith
