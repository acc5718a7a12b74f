#include "trainer/hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <regex>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr int maxRedirects = 10;
constexpr int64_t maxErrorBodyBytes = int64_t{16} << 20U;
constexpr long timeoutSeconds = 30;  // for a connection, and for a transfer that has stalled

/// "https://host:443"; empty unless `url` is a valid HTTP or HTTPS one.
std::string originOf(const std::string& url) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
    const auto part = [&](CURLUPart which) {
        char* text = nullptr;
        curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
        const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
        return asciiLower(text == nullptr ? "" : text);
    };
    const std::string scheme = part(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") return {};
    return fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT));
}

std::string findToken(const HubEnvironment& environment) {
    if (environment.disableImplicitToken) return {};
    std::error_code unreadable;
    const bool inFile = environment.token.empty() && fs::exists(environment.tokenFile, unreadable);
    std::string token = trimmed(inFile ? readText(environment.tokenFile) : environment.token);
    if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
        throw BadInput("{} holds more than a token: it has blanks or other characters that no token has",
                       inFile ? environment.tokenFile.string() : "HF_TOKEN");
    }
    return token;
}

/// The time until all exhausted quotas in a RateLimit header, such as `"api";r=0;t=55`, reset.
std::chrono::seconds rateLimitReset(const std::string& header) {
    constexpr size_t maxLength = 1024;  // std::regex recurses for each character
    static const std::regex spent(R"(;\s*r\s*=\s*0\s*(;|$))");
    static const std::regex renewal(R"(;\s*t\s*=\s*(\d{1,9}))");
    int64_t seconds = 0;
    for (const std::string& quota : split(header.substr(0, maxLength), ',')) {
        if (std::smatch time; std::regex_search(quota, spent) && std::regex_search(quota, time, renewal))
            seconds = std::max<int64_t>(seconds, std::stoll(time[1]) + 1);  // it is rounded down
    }
    return std::chrono::seconds(seconds);
}

/// What libcurl's callbacks share. An exception cannot pass through C, so it waits in `failure`.
struct Transfer {
    CURL* curl;
    const HttpClient::Sink* sink;
    int64_t position;
    HttpResponse response;
    std::exception_ptr failure;
    int64_t discarded = 0;

    void addHeader(std::string_view line) {
        if (line.starts_with("HTTP/")) response.headers.clear();  // a proxy's answer may come first
        const size_t colon = line.find(':');
        if (colon == std::string_view::npos) return;
        response.headers[asciiLower(std::string(line.substr(0, colon)))] = trimmed(line.substr(colon + 1));
    }

    void addBody(std::string_view bytes) {
        if (response.status == 0) begin();
        if (response.status == 200 || response.status == 206) {
            (*sink)(position, bytes);
            position += std::ssize(bytes);
            return;
        }
        discarded += std::ssize(bytes);
        if (discarded > maxErrorBodyBytes)
            throw BadInput("the server answered {} with an endless page", response.status);
    }

    void begin() {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
        if (response.status != 206) {
            position = 0;
        } else if (!response.header("content-range").starts_with(fmt::format("bytes {}-", position))) {
            throw BadInput("the server sent another part of the file than was asked for");
        }
    }
};

template <void (Transfer::*add)(std::string_view)>
size_t receive(char* bytes, size_t /*one*/, size_t count, void* context) {
    auto& transfer = *static_cast<Transfer*>(context);
    try {
        (transfer.*add)({bytes, count});
        return count;
    } catch (...) {
        transfer.failure = std::current_exception();
        return 0;
    }
}

[[noreturn]] void throwFailure(CURLcode code, const std::string& origin) {
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        throw BadInput(
            "the certificate of {} cannot be verified; set SSL_CERT_FILE to the authorities to trust",
            origin);
    }
    throw TransientError(fmt::format("the connection to {} failed ({})", origin, curl_easy_strerror(code)));
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(const HubEnvironment& environment)
    : endpointOrigin_(originOf(environment.endpoint)),
      token_(findToken(environment)),
      tokenSource_(environment.token.empty() ? environment.tokenFile.string() : "HF_TOKEN"),
      curl_(curl_easy_init(), curl_easy_cleanup) {
    if (endpointOrigin_.empty())
        throw BadInput("HF_ENDPOINT must be a URL that starts with https:// or http://");
    CURL* curl = curl_.get();
    if (curl == nullptr) throw std::runtime_error("libcurl cannot start");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "reelsmith");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeoutSeconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeoutSeconds);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &receive<&Transfer::addHeader>);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &receive<&Transfer::addBody>);
    for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}) {
        if (!environment.certificateFile.empty())
            curl_easy_setopt(curl, option, environment.certificateFile.c_str());
    }
    for (const CURLoption option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH}) {
        if (!environment.certificateFolder.empty())
            curl_easy_setopt(curl, option, environment.certificateFolder.c_str());
    }
}

HttpResponse HttpClient::head(const std::string& url,
                              const std::function<bool(const HttpResponse&)>& isFinal) {
    return follow(url, 0, nullptr, isFinal);
}

HttpResponse HttpClient::get(const std::string& url, int64_t start, const Sink& sink) {
    return follow(url, start, &sink, [](const HttpResponse&) { return false; });
}

// Redirects are followed here and not by libcurl, whose rule for credentials has changed between versions.
HttpResponse HttpClient::follow(std::string url, int64_t start, const Sink* sink,
                                const std::function<bool(const HttpResponse&)>& isFinal) {
    for (int hop = 0; hop <= maxRedirects; ++hop) {
        HttpResponse response = request(url, start, sink);
        if (response.status == 401 && hasToken() && originOf(url) == endpointOrigin_) {
            token_.clear();  // the Hub refuses an expired one even where it needs none
            tokenWasRefused_ = true;
            response = request(url, start, sink);
        }
        if (isFinal(response) || response.redirect.empty()) return response;
        const std::string next = originOf(response.redirect);
        if (next.empty() || (originOf(url).starts_with("https:") && !next.starts_with("https:")))
            throw BadInput("{} redirects to an address that is not HTTPS", originOf(url));
        url = response.redirect;
    }
    throw BadInput("{} redirects without end", endpointOrigin_);
}

HttpResponse HttpClient::request(const std::string& url, int64_t start, const Sink* sink) {
    const std::string origin = originOf(url);
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        curl_slist_append(nullptr, "Accept-Encoding: identity"), curl_slist_free_all);
    if (hasToken() && origin == endpointOrigin_)
        curl_slist_append(headers.get(), ("Authorization: Bearer " + token_).c_str());
    if (start > 0) curl_slist_append(headers.get(), fmt::format("Range: bytes={}-", start).c_str());

    CURL* curl = curl_.get();
    Transfer transfer{curl, sink, start};
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, sink == nullptr ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    const CURLcode code = curl_easy_perform(curl);
    long sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    hasReachedServer_ = hasReachedServer_ || sent > 0;
    if (transfer.failure) std::rethrow_exception(transfer.failure);
    if (code != CURLE_OK) throwFailure(code, origin);

    const char* redirect = nullptr;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.response.status);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) transfer.response.redirect = redirect;
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    transfer.response.retryAfter =
        std::max(std::chrono::seconds(seconds), rateLimitReset(transfer.response.header("ratelimit")));
    return transfer.response;
}

std::string urlEncoded(const std::string& text) {
    const std::unique_ptr<char, decltype(&curl_free)> encoded(curl_easy_escape(nullptr, text.c_str(), 0),
                                                              curl_free);
    if (!encoded) throw std::bad_alloc();
    return encoded.get();
}

}  // namespace reelsmith
