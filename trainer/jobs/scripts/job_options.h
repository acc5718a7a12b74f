#pragma once

#include <array>
#include <map>

#include "trainer/config/schema.h"

namespace reelsmith {

enum class JobKind : uint8_t { Shell, Torchrun, Slurm };

/// In the order of JobKind.
inline constexpr std::array<std::string_view, 3> jobKindNames{"shell", "torchrun", "slurm"};

/// The one declaration of an option of job scripts, for the command line, the studio and cluster profiles.
struct JobOption {
    std::string key;  ///< on the command line, after "--"
    std::string label;
    std::string valueName;
    std::string hint;  ///< in an empty field: the default, or an example
    std::string help;
    std::vector<JobKind> kinds{JobKind::Shell, JobKind::Torchrun, JobKind::Slurm};
    bool isList = false;

    bool appliesTo(JobKind kind) const;
};

const std::vector<JobOption>& jobOptions();
const JobOption* findJobOption(std::string_view key);

/// Options by key as the user wrote them, before any check. An empty one is as good as none.
using JobEntries = std::map<std::string, RawValue>;

/// The kind that `entries` name, or else the shell.
JobKind kindOf(const JobEntries& entries);

}  // namespace reelsmith
