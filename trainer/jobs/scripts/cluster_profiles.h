#pragma once

#include "trainer/base/io/files.h"
#include "trainer/jobs/scripts/job_options.h"

namespace reelsmith {

/// The `format` of the profiles' file.
inline constexpr int profilesFormat = 1;

/// Job options that the user has kept under a name, for the command line and the studio alike.
struct ClusterProfiles {
    std::map<std::string, JobEntries> byName;
    std::string lastUsed;  ///< the one that the studio opens with, or nothing

    /// Throws BadInput, listing those that there are.
    const JobEntries& named(const std::string& name) const;
    /// Adds or replaces one. Throws BadInput for an unfit name.
    void keep(const std::string& name, JobEntries entries);
};

/// In the user's config folder.
fs::path profilesFile();

/// None if there is no file. Throws BadInput for one that is damaged or from a newer Reelsmith.
ClusterProfiles readProfiles();

/// Applies `change` to what the file holds now, so one that cannot be read is never written over.
void changeProfiles(const std::function<void(ClusterProfiles&)>& change);

}  // namespace reelsmith
