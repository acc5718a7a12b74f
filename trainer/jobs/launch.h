#pragma once

#include <optional>

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// The `reelsmith` beside the running program.
fs::path enginePath();

/// An engine started in a session of its own, so that it outlives the program that started it.
class BackgroundEngine {
public:
    /// Trains `config` in `folder`, or continues the run there.
    BackgroundEngine(const Config& config, RunFolder folder, const fs::path& engine);

    /// Nothing while it runs; afterwards the last thing that it said, or how it died.
    std::optional<std::string> ending();

private:
    RunFolder folder_;
    int process_ = 0;
    std::optional<std::string> ending_;
};

}  // namespace reelsmith
