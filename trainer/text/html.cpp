#include "trainer/text/html.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>

namespace reelsmith {
namespace {

struct HtmlEntity {
    std::u32string_view name;  ///< with its semicolon, unless it may be written without
    std::u32string_view text;
};

constexpr HtmlEntity htmlEntities[] = {
#include "trainer/text/html_entities.def"
};
static_assert(std::ranges::is_sorted(htmlEntities, {}, &HtmlEntity::name));

/// A reference's text, and how many characters after the "&" it takes.
struct HtmlReference {
    std::u32string text;
    size_t length;
};

const HtmlEntity* findEntity(std::u32string_view name) {
    const auto* found = std::ranges::lower_bound(htmlEntities, name, {}, &HtmlEntity::name);
    return found != std::end(htmlEntities) && found->name == name ? found : nullptr;
}

/// 0 to 35 for an ASCII digit or letter, and more for anything else.
uint32_t digitValue(char32_t code) {
    if (code >= U'0' && code <= U'9') return code - U'0';
    const char32_t lower = code | 0x20U;
    return lower >= U'a' && lower <= U'z' ? lower - U'a' + 10 : 36;
}

size_t countDigits(std::u32string_view text, uint32_t base) {
    return std::ranges::find_if(text, [&](char32_t code) { return digitValue(code) >= base; }) - text.begin();
}

/// Control codes and noncharacters give nothing.
std::u32string textOfNumber(char32_t code) {
    if (code == 0 || (code >= 0xD800 && code <= 0xDFFF) || code > 0x10FFFF) return U"\uFFFD";
    const bool isControl = code <= 0x08 || code == 0x0B || (code >= 0x0E && code <= 0x1F) || code == 0x7F;
    const bool isNoncharacter = (code >= 0xFDD0 && code <= 0xFDEF) || (code & 0xFFFEU) == 0xFFFE;
    return isControl || isNoncharacter ? std::u32string() : std::u32string(1, fromC1Control(code));
}

/// `rest` starts with "#".
std::optional<HtmlReference> numericReference(std::u32string_view rest) {
    const bool isHex = rest.starts_with(U"#x") || rest.starts_with(U"#X");
    const uint32_t base = isHex ? 16 : 10;
    const size_t first = isHex ? 2 : 1;
    const size_t digits = countDigits(rest.substr(first), base);
    if (digits == 0) return std::nullopt;
    uint32_t code = 0;
    for (const char32_t digit : rest.substr(first, digits))
        code = std::min(code * base + digitValue(digit), 0x110000U);
    const size_t end = first + digits;
    return HtmlReference{textOfNumber(code), end + (rest.substr(end).starts_with(U';') ? 1 : 0)};
}

/// The longest reference that `rest`, which follows an "&", starts with.
std::optional<HtmlReference> anyReference(std::u32string_view rest) {
    if (rest.starts_with(U'#')) return numericReference(rest);
    constexpr size_t longestName = 32;
    for (size_t length = std::min(countDigits(rest.substr(0, longestName), 36) + 1, rest.size()); length > 1;
         --length) {
        if (const HtmlEntity* entity = findEntity(rest.substr(0, length)))
            return HtmlReference{std::u32string(entity->text), length};
    }
    return std::nullopt;
}

/// The capitals of the text of a lower-case name, if `name` is that name in capitals.
std::optional<std::u32string> capitalisedEntity(std::u32string name) {
    for (char32_t& code : name) {
        if (code >= U'a' && code <= U'z') return std::nullopt;
        if (code >= U'A' && code <= U'Z') code += U'a' - U'A';
    }
    const HtmlEntity* entity = findEntity(name);
    if (entity == nullptr) return std::nullopt;
    // These have no capital of one character.
    if (entity->text == U"ß") return U"SS";
    if (entity->text == U"ŉ") return U"ʼN";
    std::u32string text;
    for (const char32_t code : entity->text) {
        if (code >= 0xFB00 && code <= 0xFB04) {
            text += std::array{U"FF", U"FI", U"FL", U"FFI", U"FFL"}.at(code - 0xFB00);
        } else {
            text += static_cast<char32_t>(utf8proc_toupper(static_cast<utf8proc_int32_t>(code)));
        }
    }
    return text;
}

std::optional<HtmlReference> terminatedReference(std::u32string_view rest) {
    constexpr size_t longestName = 24;
    const size_t first = rest.starts_with(U'#') ? 1 : 0;
    const size_t end = first + countDigits(rest.substr(first, longestName), 36);
    if (!rest.substr(end).starts_with(U';')) return std::nullopt;
    const std::u32string_view name = rest.substr(0, end + 1);
    if (auto reference = anyReference(name))
        return reference->length == name.size() && (first == 0 || reference->text != U";") ? reference
                                                                                           : std::nullopt;
    const auto capitals = capitalisedEntity(std::u32string(name));
    return capitals ? std::optional(HtmlReference{*capitals, name.size()}) : std::nullopt;
}

template <typename Read>
std::u32string replaceReferences(std::u32string_view text, const Read& read) {
    std::u32string result;
    for (size_t at = 0; at < text.size(); ++at) {
        const auto reference = text[at] == U'&' ? read(text.substr(at + 1)) : std::nullopt;
        if (reference) {
            result += reference->text;
            at += reference->length;
        } else {
            result += text[at];
        }
    }
    return result;
}

}  // namespace

std::u32string unescapeHtml(std::u32string_view text) {
    return replaceReferences(text, anyReference);
}

std::u32string unescapeTerminatedHtml(std::u32string_view text) {
    return replaceReferences(text, terminatedReference);
}

char32_t fromC1Control(char32_t code) {
    constexpr std::u32string_view windows1252 = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
    static_assert(windows1252.size() == 32);
    return code >= 0x80 && code <= 0x9F ? windows1252[code - 0x80] : code;
}

}  // namespace reelsmith
