#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/jobs/scripts/cluster_profiles.h"
#include "trainer/jobs/scripts/job_script.h"

namespace reelsmith {
namespace {

/// The profile's options, with those of the command line in their place.
JobEntries gatherEntries(const Arguments& arguments) {
    JobEntries entries = arguments.profile ? readProfiles().named(*arguments.profile) : JobEntries();
    if (arguments.job.contains("gpus") || arguments.job.contains("cpu-ranks")) {  // these exclude each other
        entries.erase("gpus");
        entries.erase("cpu-ranks");
    }
    for (const auto& [key, entry] : arguments.job) entries[key] = entry;
    return entries;
}

JobSpec checkEntries(const JobEntries& entries, const Arguments& arguments) {
    JobSpec spec;
    std::vector<Problem> problems;
    try {
        spec = parseJobSpec(entries);
    } catch (const ConfigError& error) {
        problems = error.problems();
    }
    // A profile may serve several kinds, but an option on the command line must not be dropped silently.
    for (const auto& given : arguments.job) {
        if (!problems.empty() || findJobOption(given.first)->appliesTo(spec.kind)) continue;
        throw BadInput("--{} does not apply to --kind {}", given.first,
                       jobKindNames.at(static_cast<size_t>(spec.kind)));
    }
    for (Problem& problem : problems) {
        if (arguments.job.contains(problem.key)) {
            problem.key.insert(0, "--");
        } else if (arguments.profile) {
            problem.origin.source = "profile " + *arguments.profile;
        }
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
    return spec;
}

}  // namespace

ExitCode jobCommand(const Arguments& arguments) {
    const JobEntries entries = gatherEntries(arguments);
    const JobSpec spec = checkEntries(entries, arguments);
    const Config config = readConfig(arguments);
    const RunFolder folder = chooseRunFolder(arguments, config);
    const JobScript script = jobScript(config, folder, enginePath(), spec);
    if (arguments.newProfile)
        changeProfiles([&](ClusterProfiles& profiles) { profiles.keep(*arguments.newProfile, entries); });
    for (const auto& entry : entries) {
        if (!entries.contains("kind") && !findJobOption(entry.first)->appliesTo(spec.kind))
            fmt::print(stderr, "warning: the profile's {} does not apply to --kind shell, the default\n",
                       entry.first);
    }
    for (const auto& warning : script.warnings) fmt::print(stderr, "warning: {}\n", printable(warning));
    fmt::print("{}", script.text);
    return ExitCode::Done;
}

}  // namespace reelsmith
