#include "trainer/base/unicode.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

std::string convert(std::string_view bytes, const char* encoding) {
    std::string input(bytes);
    std::string output(3 * input.size(), '\0');
    char* from = input.data();
    char* to = output.data();
    size_t unread = input.size();
    size_t room = output.size();
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (std::bit_cast<intptr_t>(converter) == -1) throw BadInput("this system cannot read {} text", encoding);
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    if (unread > 0) throw BadInput("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8");
    output.resize(output.size() - room);
    return output;
}

/// Latin text in UTF-16 has a zero in the high byte of most units, and 8-bit text has no zeros.
bool mostlyZeroAt(std::string_view bytes, size_t offset) {
    size_t zeros = 0;
    for (size_t i = offset; i < bytes.size(); i += 2) zeros += bytes[i] == '\0' ? 1 : 0;
    return bytes.size() % 2 == 0 && zeros * 4 > bytes.size();
}

std::string guessAndConvert(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xFE")) return convert(bytes.substr(2), "UTF-16LE");
    if (bytes.starts_with("\xFE\xFF")) return convert(bytes.substr(2), "UTF-16BE");
    if (mostlyZeroAt(bytes, 1)) return convert(bytes, "UTF-16LE");
    if (mostlyZeroAt(bytes, 0)) return convert(bytes, "UTF-16BE");
    while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
    return isUtf8(bytes) ? std::string(bytes) : convert(bytes, "WINDOWS-1252");
}

}  // namespace

bool isUtf8(std::string_view bytes) {
    return toUtf8(toCodePoints(bytes)) == bytes;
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

std::string decodeText(std::string_view bytes) {
    std::string text = guessAndConvert(bytes);
    if (text.find('\0') != std::string::npos) throw BadInput("it holds binary data, not text");
    return text;
}

}  // namespace reelsmith
