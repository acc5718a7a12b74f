#include "trainer/config/yaml/yaml_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

/// Control characters, and what YAML takes for a line break or a byte-order mark.
bool needsEscape(char32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029 ||
           code == 0xFEFF;
}

}  // namespace

std::string quotedScalar(std::string_view text) {
    std::string result = "\"";
    for (const char32_t code : toCodePoints(text)) {
        if (code == '"' || code == '\\') result += '\\';
        if (code == '\n') {
            result += "\\n";
        } else {
            result += needsEscape(code) ? fmt::format("\\u{:04X}", static_cast<uint32_t>(code))
                                        : toUtf8({&code, 1});
        }
    }
    return result + '"';
}

std::string scalar(std::string_view text) {
    const bool plain =
        !text.empty() && trimmed(text) == text && asciiLower(std::string(text)) != "null" &&
        text.find_first_of("!&*|>'\"%@`~") != 0 && text.find_first_of("#,[]{}?") == std::string_view::npos &&
        text.find(": ") == std::string_view::npos && !text.ends_with(':') && !text.starts_with(':') &&
        text != "-" && !text.starts_with("- ") && std::ranges::none_of(toCodePoints(text), needsEscape);
    return plain ? std::string(text) : quotedScalar(text);
}

std::string flowList(const TextList& items) {
    std::string result;
    for (const auto& item : items) result += (result.empty() ? "" : ", ") + scalar(item);
    return "[" + result + "]";
}

}  // namespace reelsmith
