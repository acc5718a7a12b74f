#pragma once

#include <QString>

#include <map>
#include <stop_token>

#include "trainer/run/run_folder.h"

namespace reelsmith {

/// One rendering from a checkpoint, kept with the run as a folder of videos and a try.json.
struct Try {
    int64_t step = 0;
    std::string weights;  ///< "trained" or "ema"
    std::optional<std::string> prompt;
    std::optional<std::string> laterPrompt;       ///< for a recipe that can change prompts in mid-video
    std::map<std::string, std::string> settings;  ///< overrides, by key
    fs::path folder;
};

/// Has the engine render `request`, and returns its warnings. Throws with its message.
QString renderTry(const RunFolder& run, const Try& request, const std::stop_token& stop);

/// Newest first. Those that cannot be read are left out.
std::vector<Try> listTries(const RunFolder& run);

}  // namespace reelsmith
