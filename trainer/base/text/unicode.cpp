#include "trainer/base/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

std::string normalise(std::string_view utf8, utf8proc_option_t form) {
    if (isAscii(utf8)) return std::string(utf8);
    utf8proc_uint8_t* output = nullptr;
    const auto length =
        utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(utf8.data()), std::ssize(utf8), &output, form);
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(output, std::free);
    return length < 0 ? std::string(utf8) : std::string(output, output + length);
}

}  // namespace

bool isAscii(std::string_view bytes) {
    unsigned char all = 0;
    for (const char byte : bytes) all |= static_cast<unsigned char>(byte);
    return all < 0x80;
}

bool isUtf8(std::string_view bytes) {
    if (isAscii(bytes)) return true;
    for (utf8proc_int32_t code = 0; !bytes.empty();) {
        const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                                             std::ssize(bytes), &code);
        if (length <= 0) return false;
        bytes.remove_prefix(length);
    }
    return true;
}

std::string toNfc(std::string_view utf8) {
    return normalise(utf8, UTF8PROC_COMPOSE);
}

std::string toNfd(std::string_view utf8) {
    return normalise(utf8, UTF8PROC_DECOMPOSE);
}

std::string caseFolded(std::string_view utf8) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): its options are flags
    return asciiLower(normalise(utf8, static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD)));
}

std::u32string toCodePoints(std::string_view utf8) {
    std::u32string result;
    while (!utf8.empty()) {
        utf8proc_int32_t code = 0;
        const auto length =
            utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(utf8.data()), std::ssize(utf8), &code);
        result += length > 0 ? static_cast<char32_t>(code) : U'\uFFFD';
        utf8.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
    }
    return result;
}

std::string toUtf8(std::u32string_view codePoints) {
    std::string result;
    for (const char32_t code : codePoints) {
        std::array<utf8proc_uint8_t, 4> bytes{};
        const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
        result.append(bytes.begin(), bytes.begin() + length);
    }
    return result;
}

}  // namespace reelsmith
