#pragma once

#include <chrono>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// How to reach the Hugging Face Hub, from the variables that huggingface_hub reads.
struct HubEnvironment {
    std::string endpoint;  ///< without a final slash
    fs::path cache;
    std::string token;   ///< from the environment; never to be shown or saved
    fs::path tokenFile;  ///< read if `token` is empty, and only when a request is due
    bool disableImplicitToken = false;
    bool offline = false;
    std::string certificateFile;  ///< empty for the system's
    std::string certificateFolder;
    std::chrono::milliseconds firstRetryDelay{500};  ///< doubles with each failure in a row
    /// How long a download may go on failing without getting further.
    std::chrono::milliseconds patience = std::chrono::minutes(15);
    /// Whether that holds for a server that has never been reached, too. A batch job would lose its place in
    /// the queue; anyone else would rather hear at once that there is no network.
    bool isBatchJob = false;

    static HubEnvironment read();
};

}  // namespace reelsmith
