#pragma once

#include <optional>

#include "trainer/base/errors.h"
#include "trainer/config/config.h"
#include "trainer/dataset/lists/list_entry.h"
#include "trainer/jobs/scripts/job_options.h"
#include "trainer/run/control/requests.h"

namespace reelsmith {

struct QueueArguments {
    std::string action;  ///< the subcommand, or nothing to run the queue
    std::vector<int64_t> ids;
    size_t place = 1;
    std::optional<std::string> sweep;
    bool spread = false;
};

/// What the command line gave. Each command reads the fields that it has options for.
struct Arguments {
    std::string source;  ///< a config, or a run folder
    TextList overrides;
    std::string runFolder;
    std::string output;
    TextList prompts;
    TextList foreignArguments;  ///< of the program whose config is imported
    std::string step;           ///< a number, "best", or nothing for the newest
    std::string weights;
    std::optional<std::string> gpu;  ///< as typed
    std::string precision = "fp32";
    Request request = Request::Pause;
    ScanOptions scan;
    std::string triggerWord;
    JobEntries job;
    QueueArguments queue;
    std::optional<std::string> profile;
    std::optional<std::string> newProfile;
    bool json = false;
    bool quick = false;
    bool noDownload = false;
};

Config readConfig(const Arguments& arguments);
/// That of --run-dir, or else a new one.
RunFolder chooseRunFolder(const Arguments& arguments, const Config& config);

// Each throws BadInput for exit status 2, and anything else for 1.
ExitCode trainCommand(const Arguments& arguments);
ExitCode checkCommand(const Arguments& arguments);
ExitCode importCommand(const Arguments& arguments);
ExitCode scanCommand(const Arguments& arguments);
ExitCode sampleCommand(const Arguments& arguments);
ExitCode exportCommand(const Arguments& arguments);
ExitCode branchCommand(const Arguments& arguments);
ExitCode locateCommand(const Arguments& arguments);
ExitCode controlCommand(const Arguments& arguments);
ExitCode jobCommand(const Arguments& arguments);
ExitCode queueCommand(const Arguments& arguments);
ExitCode doctorCommand(const Arguments& arguments);

}  // namespace reelsmith
