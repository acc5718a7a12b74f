#include "trainer/jobs/queue/runner.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "trainer/jobs/queue/outcome.h"
#include "trainer/run/control/requests.h"

namespace reelsmith {
namespace {

constexpr std::chrono::milliseconds tickInterval{250};

fs::path runnerLock() {
    return hostStateFolder() / "runner.lock";
}

bool isHeld(const QueueEntry& entry, const std::vector<DeviceHolder>& holders) {
    return std::ranges::count(holders, entry.folder, &DeviceHolder::run) > 0;
}

std::string describe(const QueueEntry& entry) {
    return fmt::format("Entry {}, {}: {}{}", entry.id, entry.name, stateName(entry.state),
                       entry.error.empty() ? "" : ": " + entry.error);
}

}  // namespace

QueueRunner::QueueRunner(fs::path engine, Log& log)
    : engine_(std::move(engine)), log_(log), lock_(runnerLock()) {}

bool QueueRunner::isRunning() {
    return FileLock::isHeld(runnerLock());
}

void QueueRunner::run() {
    for (std::string fault;; std::this_thread::sleep_for(tickInterval)) {
        try {
            if (!tick()) return;
            fault.clear();
        } catch (const std::system_error& error) {  // such as a full disk, which may pass
            if (std::exchange(fault, error.what()) != error.what()) log_.warn(fault);
        }
    }
}

bool QueueRunner::tick() {
    if (!lock_) return false;
    Starts starts;
    std::set<int64_t> running;
    editQueue([&](Queue& queue) {
        // While the queue is still locked, so that whoever adds next finds no runner, and starts one.
        if (!queue.hasWork()) return lock_.reset();
        const std::vector<DeviceHolder> holders = deviceHolders();
        for (QueueEntry& entry : queue.entries) {
            if (entry.state == EntryState::Running) follow(entry, holders);
            if (entry.state != EntryState::Running && std::exchange(entry.restartWanted, false) &&
                entry.state == EntryState::Stopped)
                queue.retry(entry.id);
            if (entry.state == EntryState::Running) running.insert(entry.id);
        }
        if (!queue.paused) starts = allocate(queue, holders);
    });
    std::erase_if(children_, [&](auto& child) { return !running.contains(child.first); });
    seenAlive_ = std::move(running);
    // After they are stored as running, so that a crash cannot leave an engine unaccounted for.
    for (const auto& [entry, claim] : starts) start(entry, claim);
    return lock_.has_value();
}

void QueueRunner::follow(QueueEntry& entry, const std::vector<DeviceHolder>& holders) {
    updateHadRun(entry);
    const auto child = children_.find(entry.id);
    const auto exitMessage = child == children_.end() ? std::nullopt : child->second.exitMessage();
    if (isHeld(entry, holders) || (child != children_.end() && !exitMessage)) {
        if (entry.stopWanted) forwardStop(entry);
        return;
    }
    resolveEndedEntry(entry, {.runnerSurvived = seenAlive_.contains(entry.id), .exitMessage = exitMessage});
    log_.info(describe(entry));
}

void QueueRunner::forwardStop(const QueueEntry& entry) {
    const RunFolder folder(entry.folder);
    const auto status = latestStatus(entry);
    if (status && !status->isActive()) return;
    if (status && fs::exists(folder.requests())) {
        if (!isStopPending(folder)) sendRequest(folder, Request::Stop);
    } else if (const auto child = children_.find(entry.id); child != children_.end()) {
        child->second.interrupt();
    } else {
        interruptEngineIn(entry.folder);
    }
}

QueueRunner::Starts QueueRunner::allocate(Queue& queue, std::vector<DeviceHolder> holders) {
    Starts starts;
    for (QueueEntry& entry : queue.entries) {
        if (entry.state != EntryState::Waiting) continue;
        const DeviceHolder wanted{entry.devices.identities, entry.folder};
        const bool mayStart = !findHolder(holders, wanted.devices) && !isHeld(entry, holders);
        if (mayStart && isRunMissing(entry)) {  // not sooner, since its disk may come back while it waits
            failAsMissing(entry);
            log_.info(describe(entry));
            continue;
        }
        // Started or not, it keeps later entries off its devices, or small runs could starve a large one.
        holders.push_back(wanted);
        if (!mayStart) continue;
        if (auto claim = DeviceClaim::take(wanted, DeviceClaim::IfBusy::Yield).claim) {
            markStarted(entry);
            starts.emplace_back(entry, std::move(claim));
        }
    }
    return starts;
}

void QueueRunner::start(const QueueEntry& entry, const std::shared_ptr<DeviceClaim>& claim) {
    // The engine numbers GPUs as whoever queued it did, whatever this process was started with.
    const std::string visible = fmt::format("CUDA_VISIBLE_DEVICES={}", fmt::join(entry.gpus, ","));
    try {
        children_.try_emplace(entry.id, entry.config, RunFolder(entry.folder), engine_,
                              EngineSetup{claim, {visible}});
        seenAlive_.insert(entry.id);
        log_.info(fmt::format("{} on {}, in {}", describe(entry), fmt::join(entry.devices.names, ", "),
                              entry.folder.string()));
    } catch (const std::exception& error) {
        editQueue([&](Queue& queue) {
            QueueEntry& failed = queue.at(entry.id);
            failed.state = EntryState::Failed;
            failed.error = error.what();
            log_.info(describe(failed));
        });
        return;
    }
    try {  // for a later runner, should the engine have to be stopped without its folder
        claim->update({.devices = entry.devices.identities,
                       .run = entry.folder,
                       .process = children_.at(entry.id).process()});
    } catch (const std::system_error& error) {
        log_.warn(error.what());
    }
}

void ensureQueueRunner(const fs::path& engine) {
    if (!readQueue().hasWork() || QueueRunner::isRunning()) return;
    const File output(hostStateFolder() / "runner.log", O_WRONLY | O_CREAT | O_APPEND);
    const int runner = spawnDetached({engine, "queue"}, hostStateFolder(), output);
    std::thread([runner] { ::waitpid(runner, nullptr, 0); }).detach();
}

}  // namespace reelsmith
