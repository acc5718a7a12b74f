#pragma once

#include "trainer/jobs/host/device_choice.h"

namespace reelsmith {

enum class EntryState : uint8_t { Waiting, Running, Finished, Stopped, Failed };

std::string_view stateName(EntryState state);

/// One run, with all that it needs fixed when it was queued.
struct QueueEntry {
    int64_t id = 0;
    std::string name;
    fs::path folder;
    std::string config;  ///< resolved, as YAML
    DeviceChoice devices;
    TextList gpus;  ///< the identities that cuda:0, cuda:1 and so on had for whoever queued it

    EntryState state = EntryState::Waiting;
    std::string error;
    bool stopWanted = false;
    bool restartWanted = false;  ///< once it has stopped, it waits again, with a new config
    bool hadRun = false;         ///< its folder has been seen to hold a run, so it must never start afresh
    int64_t generation = 0;  ///< the run's before the latest start; a status with it is an earlier engine's
    int64_t savedStep = 0;   ///< likewise
    int64_t startsWithoutProgress = 0;  ///< in a row, each interrupted before it had saved anything

    bool hasEnded() const { return state > EntryState::Running; }
    bool operator==(const QueueEntry&) const = default;
};

/// The changes throw BadInput if there is no such entry, or it is in no state for them.
struct Queue {
    std::vector<QueueEntry> entries;
    bool paused = false;  ///< nothing more is started
    int64_t lastId = 0;

    /// Numbers it, and puts it last, in place of any ended entry that has its folder.
    const QueueEntry& add(QueueEntry entry);
    /// Never touches the run's folder.
    void remove(int64_t id);
    void removeFinished();
    /// Has a stopped or failed entry wait again, to go on from its last checkpoint.
    void retry(int64_t id);
    /// A running entry saves and ends; a waiting one is passed over.
    void stop(int64_t id);
    /// `place` counts from 0, and may be past the end.
    void move(int64_t id, size_t place);

    QueueEntry& at(int64_t id);
    /// Whether a runner has anything to start or to follow.
    bool hasWork() const;
    bool operator==(const Queue&) const = default;
};

/// This user's queue on this host. Throws BadInput if its file is damaged or from a newer Reelsmith.
Queue readQueue();

/// Applies `change` while no other process can, and returns once the result is on the disk. If `change`
/// throws, nothing is changed.
void editQueue(const std::function<void(Queue&)>& change);

}  // namespace reelsmith
