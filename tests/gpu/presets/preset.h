#pragma once

#include "trainer/config/config.h"

namespace reelsmith::gpu {

/// A file of `configs`, with the cards that its second line names, as in "a 24 GB GPU" or "2 × 80 GB GPUs".
struct Preset {
    fs::path file;
    std::string name;  ///< "wan/lora-1.3b"
    int cards = 1;
    int gigabytes = 0;
    TextList changes;                       ///< to its settings, with `@` for the folder of the inputs
    std::map<std::string, double> targets;  ///< the most that a budget may ever be

    /// Throws if it names no card.
    static Preset read(const fs::path& file);
    /// All but the demos, and then the workloads whose counts have targets.
    static std::vector<Preset> all();

    /// Replicas beyond the second change nothing on a GPU, and would only take this machine's memory.
    int ranks() const;
    /// That of a usual card of this size: 86, 89 or 90.
    int capability() const;
    /// What a user would fill in, with the models and clips that writeInputs() has put in `folder`.
    TextList settings(const fs::path& folder) const;
};

void writeInputs(const fs::path& folder);

}  // namespace reelsmith::gpu
