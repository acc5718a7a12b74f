#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "trainer/run/run_folder.h"

namespace reelsmith {

enum class RunState : uint8_t {
    Starting,
    Encoding,
    Training,
    Sampling,
    Saving,
    Validating,
    Waiting,
    Paused,
    Stopped,
    Finished,
    Failed
};

std::string_view stateName(RunState state);

/// The content of status.json.
struct RunStatus {
    RunState state = RunState::Starting;
    int64_t step = 0;
    int64_t totalSteps = 0;
    int64_t savedStep = 0;   ///< of the newest checkpoint
    int64_t heartbeat = 0;   ///< increments while an engine is alive
    int64_t generation = 0;  ///< counts engine starts, each of which may have rewound metrics.jsonl
    std::optional<double> secondsLeft;
    std::string device;
    std::string host;
    std::string error;
    bool hasLauncher = false;  ///< started by torchrun or Slurm, and can be restarted only by them

    /// Whether an engine was running when this was written.
    bool isActive() const { return state < RunState::Stopped; }
    bool operator==(const RunStatus&) const = default;
};

/// Nothing if there is no readable status. Throws BadInput for one from a newer Reelsmith.
std::optional<RunStatus> readStatus(const RunFolder& folder);

/// Keeps status.json current from a thread of its own, so that the heartbeat goes on through a long step.
class StatusPublisher {
public:
    static constexpr std::chrono::milliseconds interval{250};

    StatusPublisher(const RunFolder& folder, RunStatus status);
    StatusPublisher(const StatusPublisher&) = delete;
    StatusPublisher& operator=(const StatusPublisher&) = delete;
    ~StatusPublisher() = default;

    /// These two are written with the next heartbeat.
    void setHasLauncher();
    void setProgress(int64_t step, std::optional<double> secondsLeft);
    /// These two are written before they return. Failed is final.
    void setSavedStep(int64_t step);
    void setState(RunState state, std::string error = {});

private:
    void write();

    fs::path file_;
    std::mutex mutex_;
    RunStatus status_;
    std::condition_variable_any stopped_;
    std::jthread thread_;
};

}  // namespace reelsmith
