#pragma once

#include <chrono>

#include "trainer/base/files.h"

namespace reelsmith {

/// How to reach the Hugging Face Hub, from the variables that huggingface_hub reads.
struct HubEnvironment {
    std::string endpoint;  ///< without a final slash
    fs::path cache;
    std::string token;   ///< from the environment; never to be shown or saved
    fs::path tokenFile;  ///< read if `token` is empty, and only when a request is due
    bool offline = false;
    std::string certificateFile;  ///< empty for the system's
    std::string certificateFolder;
    std::chrono::milliseconds firstRetryDelay{500};  ///< doubles with each failure in a row

    static HubEnvironment read();
};

}  // namespace reelsmith
