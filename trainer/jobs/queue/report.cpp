#include "trainer/jobs/queue/report.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/jobs/queue/outcome.h"
#include "trainer/jobs/queue/runner.h"

namespace reelsmith {
namespace {

std::string activityOf(const QueueReport::Row& row) {
    const auto& status = row.status;
    if (row.entry.stopWanted) return "Stopping";
    if (!status || status->generation == row.entry.generation) return "Starting";
    if (status->state == RunState::Training && status->secondsLeft)
        return formatDuration(*status->secondsLeft) + " left";
    std::string name(stateName(status->state));
    name.front() = static_cast<char>(std::toupper(name.front()));
    return name;
}

std::string waitReason(const QueueEntry& entry, const QueueReport& report) {
    if (report.paused) return "The queue is paused";
    const auto holder = findHolder(report.holders, entry.devices.identities);
    return holder ? "Waits for " + holder->name() : "";
}

QueueReport::Row inspect(const QueueEntry& entry, const QueueReport& report) {
    QueueReport::Row row{.entry = entry, .note = entry.error};
    try {
        row.status = readStatus(RunFolder(entry.folder));
    } catch (const BadInput& error) {
        row.note = error.what();
    }
    if (entry.state == EntryState::Running) row.note = activityOf(row);
    if (entry.state == EntryState::Waiting) row.note = waitReason(entry, report);
    const bool isGone = isRunMissing(entry) || (entry.state == EntryState::Finished && !row.status);
    const bool isStopping = entry.state == EntryState::Running && entry.stopWanted;
    if (isGone && entry.error.empty() && !isStopping) row.note = "Its folder is gone";
    if (entry.hasEnded() && std::ranges::count(report.holders, entry.folder, &DeviceHolder::run) > 0)
        row.note = "Being continued outside the queue";
    return row;
}

}  // namespace

QueueReport reportQueue() {
    const Queue queue = readQueue();
    QueueReport report{.holders = deviceHolders(),
                       .paused = queue.paused,
                       .hasWork = queue.hasWork(),
                       .hasRunner = QueueRunner::isRunning()};
    report.rows.reserve(queue.entries.size());
    for (const QueueEntry& entry : queue.entries) report.rows.push_back(inspect(entry, report));
    return report;
}

}  // namespace reelsmith
