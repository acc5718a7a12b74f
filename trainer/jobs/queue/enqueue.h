#pragma once

#include "trainer/jobs/queue/queue.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// A run for each of several values of one setting.
struct Sweep {
    std::string key;
    std::string
        values;  ///< "A, B, C". A value that has commas goes in double quotes, and a list in brackets.
    fs::path base = ".";  ///< what relative paths start from
};

/// Each is named after its value. Reads no file. Throws BadInput for a value that the schema refuses, or one
/// that is given twice.
std::vector<Config> expandSweep(const Config& config, const Sweep& sweep);

/// Gives each of `configs` one of the GPUs that it names, in turn, so that they can run side by side.
std::vector<Config> spreadOverGpus(std::vector<Config> configs, const TextList& gpus);

/// Queues all of `configs`, or none if it throws, and returns their entries. Each gets a new run folder,
/// unless there is one config and a `folder` for it. `gpus` are as for chooseDevices().
std::vector<QueueEntry> enqueue(const std::vector<Config>& configs, const TextList& gpus,
                                const std::optional<RunFolder>& folder = {});

/// If the queue is running `folder`, has that run save and go on with `config`, in its own turn, and returns
/// true.
bool restartInQueue(const Config& config, const RunFolder& folder);

}  // namespace reelsmith
