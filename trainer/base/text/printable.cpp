#include "trainer/base/text/printable.h"

#include <fmt/format.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>

namespace reelsmith {
namespace {

struct Character {
    std::string_view bytes;
    utf8proc_int32_t code;  ///< negative for a byte that is not UTF-8
};

Character takeCharacter(std::string_view& text) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const std::string_view bytes = text.substr(0, std::max<utf8proc_ssize_t>(length, 1));
    text.remove_prefix(bytes.size());
    return {bytes, length > 0 ? code : -1};
}

/// C0, DEL and C1; then the separators of lines and paragraphs, and bidirectional overrides and isolates.
bool isControlCode(utf8proc_int32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

std::string escapeControls(std::string_view allowed, std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const auto [bytes, code] = takeCharacter(text);
        if (!isControlCode(code) || allowed.find(bytes) != std::string_view::npos) {
            result += bytes;
        } else if (code < 0x20) {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
        } else {  // JSON's notation, as JSON leaves these unescaped
            result += fmt::format("\\u{:04x}", code);
        }
    }
    return result;
}

/// Excludes ASCII symbols, which shells interpret.
bool isAllowedInFileName(utf8proc_int32_t code) {
    if (code < 0) return false;
    const char kind = utf8proc_category_string(code)[0];
    return kind == 'L' || kind == 'M' || kind == 'N' || (kind == 'S' && code > 0x7F);
}

}  // namespace

std::string printable(std::string_view text) {
    return escapeControls("", text);
}

std::string printableLines(std::string_view text) {
    return escapeControls("\n\t", text);
}

void printPath(std::string_view path) {
    fmt::print("{}\n", ::isatty(STDOUT_FILENO) == 1 ? printable(path) : std::string(path));
}

std::string sanitizeFileName(std::string_view text, size_t maxBytes, char separator,
                             std::string_view allowed) {
    std::string name;
    for (bool inGap = false; !text.empty();) {
        const auto [bytes, code] = takeCharacter(text);
        if (!isAllowedInFileName(code) && allowed.find(bytes) == std::string_view::npos) {
            inGap = !name.empty();
            continue;
        }
        if (name.size() + (inGap ? 1 : 0) + bytes.size() > maxBytes) break;
        if (inGap) name += separator;
        name += bytes;
        inGap = false;
    }
    return name;
}

}  // namespace reelsmith
