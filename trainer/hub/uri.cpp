#include "trainer/hub/uri.h"

#include <algorithm>
#include <regex>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {

HubUri HubUri::parse(const std::string& url) {
    constexpr size_t longest = 1024;  // std::regex recurses for each character
    static const std::regex form(R"(hf://(\w[\w.-]*/\w[\w.-]*)(?:@(refs/pr/\d+|[^/]+))?(?:/(.*?))?/*)");
    std::smatch parts;
    if (url.size() <= longest && std::regex_match(url, parts, form)) {
        HubUri address{parts[1], parts[2].matched ? replaceAll(parts[2], "%2F", "/") : "main", parts[3]};
        const bool ambiguous = address.repository.find("--") != std::string::npos;  // the cache's separator
        if (!ambiguous && isSafeRelativePath(address.revision) &&
            (address.path.empty() || isSafeRelativePath(address.path)))
            return address;
    }
    throw BadInput("{} is not of the form hf://owner/name[@revision][/folder]", url);
}

std::string HubUri::urlOf(const std::string& other) const {
    return fmt::format("{}{}{}{}", scheme, repository,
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
