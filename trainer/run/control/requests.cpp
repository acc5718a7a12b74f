#include "trainer/run/control/requests.h"

#include <fcntl.h>

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/run/control/liveness.h"

namespace reelsmith {

bool RequestFile::isPending() const {
    std::error_code gone;
    return fs::exists(file, gone);
}

void RequestFile::remove() const {
    std::error_code gone;
    fs::remove(file, gone);
}

RequestFile sendRequest(const RunFolder& folder, Request request) {
    const fs::path file =
        folder.requests() / fmt::format("{}.{}", uniqueName(), requestNames.at(static_cast<size_t>(request)));
    const File created(file, O_WRONLY | O_CREAT | O_EXCL);
    return {request, file};
}

std::vector<RequestFile> pendingRequests(const RunFolder& folder) {
    std::vector<RequestFile> requests;
    std::error_code gone;
    for (fs::directory_iterator entry(folder.requests(), gone), end; entry != end; entry.increment(gone)) {
        for (size_t i = 0; i < requestNames.size(); ++i) {
            if (entry->path().extension() != fmt::format(".{}", requestNames.at(i))) continue;
            requests.push_back({static_cast<Request>(i), entry->path()});
        }
    }
    std::ranges::sort(requests, {}, &RequestFile::file);
    return requests;
}

void requestAndWait(const RunFolder& folder, Request request) {
    folder.expectRun();
    Liveness liveness(folder);
    std::optional<RunStatus> status;
    const auto isEngineAlive = [&] {
        if (auto latest = readStatus(folder)) status = std::move(latest);
        return status && liveness.observe(*status);
    };
    if (!isEngineAlive()) {
        throw BadInput("no engine is running in {0}; to continue the run: reelsmith train {1} --run-dir {0}",
                       folder.root().string(), folder.config().string());
    }
    const RequestFile sent = sendRequest(folder, request);
    // After a stop, wait for the engine to exit, so that the run can be resumed at once.
    while ((sent.isPending() || request == Request::Stop) && isEngineAlive()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    if (!sent.isPending()) return;
    sent.remove();
    const bool endedSaved =
        status && (status->state == RunState::Stopped || status->state == RunState::Finished);
    if (endedSaved && (request == Request::Stop || request == Request::Save)) return;
    throw std::runtime_error("the engine ended before it could carry out the request");
}

}  // namespace reelsmith
