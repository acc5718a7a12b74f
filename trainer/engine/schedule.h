#pragma once

// What a run does besides its steps, and when. The trainer follows this, and the estimate simulates it.

#include <array>

#include "trainer/engine/setup/job.h"

namespace reelsmith {

enum class StartupTask : uint8_t { BuildCache, LoadModel, Preview, Validate };

/// In order, before the first step of each start. `encodesFirst` is encodesBeforeLoading().
constexpr std::array<StartupTask, 4> startupTasks(bool encodesFirst) {
    using enum StartupTask;
    if (encodesFirst) return {BuildCache, LoadModel, Preview, Validate};
    return {LoadModel, Preview, BuildCache, Validate};
}

enum class PeriodicTask : uint8_t { Validate, Log, Save, Preview };

/// In order, after each step at which they are due.
inline constexpr std::array periodicTasks{PeriodicTask::Validate, PeriodicTask::Log, PeriodicTask::Save,
                                          PeriodicTask::Preview};

struct TaskSchedule {
    int64_t totalSteps = 0;
    Interval validation;
    Interval checkpoint;
    Interval preview;
    std::set<int64_t> extraCheckpoints;  ///< `checkpoint.at`

    static TaskSchedule of(const Job& job);

    /// Every step is logged, and one that is saved is validated. The last is saved, and has previews if any
    /// has.
    bool isDue(PeriodicTask task, int64_t step) const;
};

}  // namespace reelsmith
