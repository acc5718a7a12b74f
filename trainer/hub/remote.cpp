#include "trainer/hub/remote.h"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <thread>
#include <utility>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/hub/uri.h"

namespace reelsmith {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int maxConnectAttempts = 5;
constexpr int maxBackoffDoublings = 7;  // to about a minute
constexpr auto maxRetryAfter = 1h;      // that a server may ask for
constexpr auto reportInterval = 10s;

/// -1 unless `text` is a whole number.
int64_t toCount(std::string_view text) {
    int64_t count = -1;
    std::from_chars(text.data(), text.data() + text.size(), count);
    return count;
}

int64_t sizeSoFar(const fs::path& file) {
    return fs::exists(file) ? static_cast<int64_t>(fs::file_size(file)) : 0;
}

std::string normalizeEtag(const std::string& etag) {
    return replaceAll(etag.starts_with("W/") ? etag.substr(2) : etag, "\"", "");
}

/// Advice for a repository that its owner has withdrawn, or nothing.
std::string mirrorAdvice(const std::string& repoId) {
    if (!repoId.starts_with("stabilityai/stable-diffusion-2")) return {};
    return fmt::format("it has been withdrawn, and hf://{} is a mirror",
                       replaceAll(repoId, "stabilityai/", "sd2-community/"));
}

RemoteRepository::Listing parseListing(const std::string& text) try {
    const auto json = parseJson(text);
    RemoteRepository::Listing listing{json.at("sha")};
    if (!isCommit(listing.commit)) throw BadInput("the server named no valid commit");
    for (const auto& file : json.at("siblings"))
        listing.files.insert(file.at("rfilename").get<std::string>());
    if (!std::ranges::all_of(listing.files, isSafeRelativePath))
        throw BadInput("the server listed a file outside the repository");
    return listing;
} catch (const nlohmann::json::exception&) {
    throw BadInput("the server's answer is not a list of files; check HF_ENDPOINT and any proxy");
}

}  // namespace

RemoteRepository::RemoteRepository(const HubEnvironment& environment, std::string repoId, Log& log)
    : environment_(environment), repoId_(std::move(repoId)), http_(environment), log_(&log) {}

RemoteRepository::Listing RemoteRepository::list(const std::string& revision) {
    const auto url =
        fmt::format("{}/api/models/{}/revision/{}", environment_.endpoint, repoId_, urlEncoded(revision));
    std::string text;
    withRetries([&] {
        text.clear();
        expectSuccess(http_.get(url, 0, [&](int64_t /*position*/, std::string_view bytes) {
            if (text.append(bytes).size() > maxTextFileBytes) throw BadInput("the list of files is too long");
        }));
    });
    return parseListing(text);
}

// The Hub gives an LFS file's hash and size in its redirect; the CDN's ETag is not a checksum.
Blob RemoteRepository::fileMetadata(const std::string& commit, const std::string& name) {
    Blob blob{};
    withRetries([&] {
        blob = {"", -1};
        const HttpResponse last = http_.head(fileUrl(commit, name), [&](const HttpResponse& response) {
            if (blob.hash.empty()) blob.hash = normalizeEtag(response.header("x-linked-etag"));
            if (blob.size < 0) blob.size = toCount(response.header("x-linked-size"));
            return !blob.hash.empty() && blob.size >= 0;
        });
        if (last.redirect.empty()) expectSuccess(last);
        if (blob.hash.empty()) blob.hash = normalizeEtag(last.header("etag"));
        if (blob.size < 0) blob.size = toCount(last.header("content-length"));
    });
    if (!blob.hasValidHash() || blob.size < 0)
        throw BadInput("the server gave no checksum and size for {}", name);
    return blob;
}

void RemoteRepository::download(const std::string& commit, const std::string& name, const Blob& blob,
                                const fs::path& partial) {
    for (int round = 0; round < 2; ++round) {  // the resumed prefix may have been the corrupt part
        if (sizeSoFar(partial) > blob.size) fs::remove(partial);
        const int64_t had = sizeSoFar(partial);
        log_->info(fmt::format("Downloading {} ({}) from {}{}", name, formatBytes(blob.size), repoId_,
                               had > 0 ? ", continuing after " + formatBytes(had) : ""));
        withRetries([&] { fetchRest(fileUrl(commit, name), name, blob.size, partial); },
                    [&] { return sizeSoFar(partial); });
        if (blob.matches(partial)) return;
        fs::remove(partial);
        log_->warn(fmt::format("{} arrived damaged", name));
    }
    throw BadInput("{} does not match its checksum", name);
}

void RemoteRepository::fetchRest(const std::string& url, const std::string& name, int64_t size,
                                 const fs::path& partial) {
    const File file(partial, O_WRONLY | O_CREAT | O_APPEND);
    int64_t done = sizeSoFar(partial);
    if (done == size) return;
    auto reportedAt = Clock::now();
    int64_t sinceReport = 0;
    expectSuccess(http_.get(url, done, [&](int64_t position, std::string_view bytes) {
        if (position != done) fs::resize_file(partial, position);  // this server cannot resume
        done = position + std::ssize(bytes);
        if (done > size) throw BadInput("{} is longer than the server said", name);
        file.write(bytes);

        sinceReport += std::ssize(bytes);
        const auto elapsed = Clock::now() - reportedAt;
        if (elapsed < reportInterval) return;
        log_->info(fmt::format("{}: {} of {}, {}/s", name, formatBytes(done), formatBytes(size),
                               formatBytes(std::exchange(sinceReport, 0) / (elapsed / 1s))));
        reportedAt += elapsed;
    }));
    if (done < size) throw TransientError(name + " was cut short");
}

std::string RemoteRepository::fileUrl(const std::string& commit, const std::string& name) const {
    return fmt::format("{}/{}/resolve/{}/{}", environment_.endpoint, repoId_, commit,
                       replaceAll(urlEncoded(name), "%2F", "/"));
}

std::string RemoteRepository::tokenAdvice() const {
    if (environment_.disableImplicitToken)
        return "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, so that a token is sent";
    if (http_.tokenWasRefused())
        return fmt::format("replace the token in {}, which has expired or is not valid", http_.tokenSource());
    return http_.hasToken() ? "use a token that has access to it" : "set HF_TOKEN";
}

// The response body is not shown: it may echo the request, including the token.
void RemoteRepository::expectSuccess(const HttpResponse& response) {
    const long status = response.status;
    if (status == 200 || status == 206) {
        if (http_.tokenWasRefused() && !std::exchange(warnedOfToken_, true))
            log_->warn(fmt::format("the token in {} has expired or is not valid; {} needs none",
                                   http_.tokenSource(), repoId_));
        return;
    }
    const std::string answer = fmt::format("{} answered {}", http_.endpointOrigin(), status);
    if (status == 408 || status == 429 || status >= 500) throw TransientError(answer, response.retryAfter);
    const std::string code = response.header("x-error-code");
    if (code == "RevisionNotFound") throw BadInput("{}: there is no such revision", answer);
    if (status != 401 && status != 403 && status != 404) throw BadInput("{}", answer);
    if (const std::string advice = mirrorAdvice(repoId_); !advice.empty())
        throw BadInput("{}: {}", answer, advice);
    if (code == "GatedRepo")
        throw BadInput("{}: the model is gated; accept its terms on its page, and {}", answer, tokenAdvice());
    throw BadInput("{}: check the name or, if the model is private, {}", answer, tokenAdvice());
}

void RemoteRepository::withRetries(const std::function<void()>& attempt,
                                   const std::function<int64_t()>& progress) {
    int64_t maxProgress = 0;
    auto failingSince = Clock::now();
    for (int failures = 1;; ++failures) {
        try {
            return attempt();
        } catch (const TransientError& failure) {
            if (progress && progress() > maxProgress) {
                maxProgress = progress();
                failures = 1;
            }
            if (failures == 1) failingSince = Clock::now();
            const std::chrono::duration<double> asked = failure.retryAfter;
            // A batch job that gave up would lose its place in the queue; its time limit ends the wait.
            const bool waitsForEver = environment_.isBatchJob && http_.hasReachedServer();
            if (asked > maxRetryAfter && !waitsForEver)
                throw TransientError(fmt::format("{}, and asks for a wait of {}", failure.what(),
                                                 formatDuration(asked.count())));
            const bool retriesUntilTimeout = http_.hasReachedServer() || environment_.isBatchJob;
            const bool isExhausted = retriesUntilTimeout ? Clock::now() - failingSince > environment_.patience
                                                         : failures == maxConnectAttempts;
            if (isExhausted && !waitsForEver) throw;
            const auto wait = std::max<std::chrono::duration<double>>(
                asked, environment_.firstRetryDelay * (1 << std::min(failures - 1, maxBackoffDoublings)));
            log_->info(fmt::format("Trying again in {}, as {}", formatDuration(std::ceil(wait.count())),
                                   failure.what()));
            std::this_thread::sleep_for(wait);
        }
    }
}

}  // namespace reelsmith
