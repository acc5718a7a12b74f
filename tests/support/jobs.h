#pragma once

// For tests of job scripts.

#include "tests/support/testing.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/run/control/status.h"
#include "trainer/run/metrics/metrics.h"

namespace reelsmith::testing {

/// All that a shell, sbatch or torchrun might take for something other than text.
inline constexpr const char* awkwardText =
    "it's \"$(touch made)\" `touch made` $HOME $$ ${local_rank} %j #1 \u2019 \\ ;\r\nREELSMITH_CONFIG\ntouch "
    "made\\";

inline fs::path writeProgram(const Scratch& scratch, const fs::path& name, const std::string& text) {
    fs::path file = scratch.write(name, text);
    fs::permissions(file, fs::perms::owner_all);
    return file;
}

/// `reelsmith job` on the quick demo.
inline Outcome exportJob(const TextList& options, const TextList& overrides = {}) {
    TextList arguments{"job", inSource("configs/demo/text2video.yaml")};
    arguments.insert(arguments.end(), options.begin(), options.end());
    for (const auto& setting : quickDemoSettings(overrides))
        arguments.insert(arguments.end(), {"--set", setting});
    return runProgram(enginePath(), arguments);
}

/// The same, as the program job.sh in `scratch`.
inline fs::path writeJob(const Scratch& scratch, const TextList& options, const TextList& overrides = {}) {
    const Outcome outcome = exportJob(options, overrides);
    if (outcome.status != 0) throw std::runtime_error("reelsmith job failed: " + outcome.err);
    return writeProgram(scratch, "job.sh", outcome.out);
}

inline RunStatus statusOf(const RunFolder& run) {
    return readStatus(run).value_or(RunStatus{});
}

/// Waits for an engine to get beyond `step`, in the run's `generation`th start or a later one.
inline bool trainsPast(const RunFolder& run, int64_t step, int64_t generation = 1) {
    return QTest::qWaitFor(
        [&] {
            const RunStatus status = statusOf(run);
            return status.generation >= generation && status.step > step;
        },
        patience);
}

/// Whether `run` has the losses of one rank that trains the quick demo, with `overrides`, without a break.
inline bool trainedLikeOneRank(const RunFolder& run, const TextList& overrides) {
    const Scratch scratch;
    runProgram(enginePath(), {"train", scratch.write("one.yaml", quickDemo(overrides).toYaml()), "--run-dir",
                              scratch / "run"});
    const auto expected = readMetrics(RunFolder(scratch / "run"));
    return !expected.empty() &&
           std::ranges::equal(readMetrics(run), expected, [](const MetricsRow& a, const MetricsRow& b) {
               return std::abs(a["loss"] / b["loss"] - 1) < 1e-3;
           });
}

}  // namespace reelsmith::testing
