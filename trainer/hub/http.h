#pragma once

#include <map>
#include <memory>

#include "trainer/base/errors.h"
#include "trainer/hub/environment.h"

namespace reelsmith {

/// An error worth retrying, such as a dropped connection or a busy server. It is not caused by the input.
class TransientError : public std::runtime_error {
public:
    explicit TransientError(const std::string& message, std::chrono::seconds wait = {})
        : std::runtime_error(message), retryAfter(wait) {}

    std::chrono::seconds retryAfter;  ///< what the server asked for
};

struct HttpResponse {
    long status = 0;
    std::map<std::string, std::string> headers;  ///< by lower-case name
    std::string redirect;                        ///< an absolute URL, or empty
    std::chrono::seconds retryAfter{};           ///< from Retry-After or RateLimit

    std::string header(const std::string& name) const;
};

/// HTTP requests through libcurl, which also reads the proxy variables. The token is sent only to the
/// endpoint's origin. Messages show only a URL's origin, since the rest may be signed. Without a response,
/// throws TransientError or, if retrying is useless, BadInput.
class HttpClient {
public:
    explicit HttpClient(const HubEnvironment& environment);

    bool hasToken() const { return !token_.empty(); }
    /// Whether the endpoint rejected the token. Requests are then made without it.
    bool tokenWasRefused() const { return tokenWasRefused_; }
    /// "HF_TOKEN", or the token's file.
    const std::string& tokenSource() const { return tokenSource_; }
    /// Whether any request has got as far as being sent.
    bool hasReachedServer() const { return hasReachedServer_; }
    const std::string& endpointOrigin() const { return endpointOrigin_; }

    /// Follows redirects until `isFinal` accepts a response.
    HttpResponse head(const std::string& url, const std::function<bool(const HttpResponse&)>& isFinal);

    /// Receives each chunk of a successful body, with its offset.
    using Sink = std::function<void(int64_t position, std::string_view bytes)>;

    /// Asks for the bytes from `start` on, though a server may send them from 0. Follows redirects.
    HttpResponse get(const std::string& url, int64_t start, const Sink& sink);

private:
    HttpResponse follow(std::string url, int64_t start, const Sink* sink,
                        const std::function<bool(const HttpResponse&)>& isFinal);
    HttpResponse request(const std::string& url, int64_t start, const Sink* sink);

    std::string endpointOrigin_;
    std::string token_;
    std::string tokenSource_;
    bool tokenWasRefused_ = false;
    bool hasReachedServer_ = false;
    std::unique_ptr<void, void (*)(void*)> curl_;
};

/// `text` percent-encoded, as one segment of a URL's path.
std::string urlEncoded(const std::string& text);

}  // namespace reelsmith
