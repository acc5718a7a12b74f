#include "trainer/text/characters.h"

#include <utf8proc.h>

#include <memory>

#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

std::u32string normalise(const std::u32string& text, unsigned options) {
    const std::string utf8 = toUtf8(text);
    utf8proc_uint8_t* bytes = nullptr;
    const auto length =
        utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(utf8.data()), std::ssize(utf8), &bytes,
                     static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, &std::free);
    return length < 0 ? text : toCodePoints(std::string(bytes, bytes + length));
}

}  // namespace

CharacterClass classify(char32_t code) {
    if ((code >= '\t' && code <= '\r') || code == 0x85) return CharacterClass::Space;
    switch (*utf8proc_category_string(static_cast<utf8proc_int32_t>(code))) {
        case 'Z': return CharacterClass::Space;
        case 'L': return CharacterClass::Letter;
        case 'N': return CharacterClass::Number;
        default: return CharacterClass::Other;
    }
}

std::u32string toNfc(const std::u32string& text) {
    return normalise(text, 0);
}

std::u32string toNfkc(const std::u32string& text) {
    return normalise(text, UTF8PROC_COMPAT);
}

std::u32string lowercase(const std::u32string& text) {
    std::u32string result;
    for (const char32_t code : text) {
        result += static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
        if (code == U'İ') result += U'\u0307';  // the one letter whose lower case is two code points
    }
    return result;
}

}  // namespace reelsmith
