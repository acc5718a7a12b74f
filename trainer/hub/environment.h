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
    std::chrono::milliseconds firstRetryDelay{500};  ///< exponential backoff starts here
    /// How long a download is retried without making progress.
    std::chrono::milliseconds patience = std::chrono::minutes(15);
    /// Whether to retry that long even if the server has never been reached. A batch job would lose its place
    /// in the queue; an interactive user should hear at once that there is no network.
    bool isBatchJob = false;

    static HubEnvironment read();
};

}  // namespace reelsmith
