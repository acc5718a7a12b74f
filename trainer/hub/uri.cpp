#include "trainer/hub/uri.h"

#include <algorithm>
#include <regex>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {

HubUri HubUri::parse(const std::string& url) {
    constexpr size_t maxLength = 1024;  // std::regex recurses for each character
    static const std::regex form(R"(hf://(\w[\w.-]*/\w[\w.-]*)(?:@(refs/pr/\d+|[^/]+))?(?:/(.*?))?/*)");
    std::smatch parts;
    if (url.size() <= maxLength && std::regex_match(url, parts, form)) {
        HubUri uri{parts[1], parts[2].matched ? replaceAll(parts[2], "%2F", "/") : "main", parts[3]};
        const bool ambiguous = uri.repoId.find("--") != std::string::npos;  // the cache's separator
        if (!ambiguous && isSafeRelativePath(uri.revision) &&
            (uri.path.empty() || isSafeRelativePath(uri.path)))
            return uri;
    }
    throw BadInput("{} is not of the form hf://owner/name[@revision][/folder]", url);
}

std::string HubUri::urlOf(const std::string& other) const {
    return fmt::format("{}{}{}{}", scheme, repoId,
                       revision == "main" ? "" : "@" + replaceAll(revision, "/", "%2F"),
                       other.empty() ? "" : "/" + other);
}

bool isSafeRelativePath(std::string_view path) {
    return std::ranges::none_of(split(path, '/'), [](const std::string& part) {
        return part.empty() || part == "." || part == ".." || part.find('\0') != std::string::npos;
    });
}

bool isHexadecimal(std::string_view text, size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace reelsmith
