#include "trainer/engine/device/launch_options.h"

namespace reelsmith {

LaunchOptions LaunchOptions::from(const Config& config) {
    LaunchOptions options{.timeout = Seconds(config.real("parallel.timeout_seconds"))};
    const std::string& ranks = config.text("parallel.ranks");
    if (ranks == "threads") options.ranks = Ranks::Threads;
    if (ranks == "processes") options.ranks = Ranks::Processes;
    return options;
}

}  // namespace reelsmith
