#pragma once

#include <set>

#include "trainer/base/log.h"
#include "trainer/hub/blob.h"
#include "trainer/hub/http.h"

namespace reelsmith {

/// One repository on the Hub. Transient errors are retried, and throw TransientError once retries are
/// exhausted; all others throw BadInput. Commits, hashes and names are validated as path components.
class RemoteRepository {
public:
    RemoteRepository(const HubEnvironment& environment, std::string repoId, Log& log);

    struct Listing {
        std::string commit;
        std::set<std::string> files;
    };
    Listing list(const std::string& revision);

    Blob fileMetadata(const std::string& commit, const std::string& name);

    /// Resumes the download into `partial`, and verifies its checksum.
    void download(const std::string& commit, const std::string& name, const Blob& blob,
                  const fs::path& partial);

private:
    std::string fileUrl(const std::string& commit, const std::string& name) const;
    void expectSuccess(const HttpResponse& response);
    std::string tokenAdvice() const;
    void fetchRest(const std::string& url, const std::string& name, int64_t size, const fs::path& partial);

    /// `progress` gives the bytes downloaded so far: a new maximum resets the backoff.
    void withRetries(const std::function<void()>& attempt, const std::function<int64_t()>& progress = {});

    HubEnvironment environment_;
    std::string repoId_;
    HttpClient http_;
    Log* log_;
    bool warnedOfToken_ = false;
};

}  // namespace reelsmith
