#pragma once

#include <array>

#include "trainer/run/run_folder.h"

namespace reelsmith {

enum class Request : uint8_t { Pause, Continue, Save, Sample, Stop };

/// In the order of Request.
inline constexpr std::array<std::string_view, 5> requestNames{"pause", "continue", "save", "sample", "stop"};

/// A request is an empty, uniquely named file. The engine removes it once it has been carried out.
struct RequestFile {
    Request request;
    fs::path file;

    bool isPending() const;
    /// The engine's acknowledgement, or the sender's withdrawal.
    void remove() const;
};

RequestFile sendRequest(const RunFolder& folder, Request request);

/// Oldest first.
std::vector<RequestFile> pendingRequests(const RunFolder& folder);

/// Sends a request and waits until it has been handled. Throws if no engine is running.
void requestAndWait(const RunFolder& folder, Request request);

}  // namespace reelsmith
