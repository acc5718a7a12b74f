#include "trainer/base/text/unicode.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <memory>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

std::optional<std::string> recode(std::string_view bytes, const char* source, const char* target) {
    std::string input(bytes);
    std::string output(4 * input.size(), '\0');
    char* from = input.data();
    char* to = output.data();
    size_t unread = input.size();
    size_t room = output.size();
    iconv_t converter = iconv_open(target, source);
    if (std::bit_cast<intptr_t>(converter) == -1)
        throw BadInput("this system cannot turn {} text into {}", source, target);
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    if (unread > 0) return std::nullopt;
    output.resize(output.size() - room);
    return output;
}

std::string convert(std::string_view bytes, const char* encoding) {
    auto text = recode(bytes, encoding, "UTF-8");
    if (!text) throw BadInput("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8");
    return *std::move(text);
}

/// Latin text in UTF-16 has a zero in the high byte of most units, and 8-bit text has no zeros.
bool mostlyZeroAt(std::string_view bytes, size_t offset) {
    size_t zeros = 0;
    for (size_t i = offset; i < bytes.size(); i += 2) zeros += bytes[i] == '\0' ? 1 : 0;
    return bytes.size() % 2 == 0 && zeros * 4 > bytes.size();
}

/// The name of the 16- or 32-bit encoding that `bytes` are in, or null.
const char* wideEncoding(std::string_view bytes) {
    using namespace std::string_view_literals;
    if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
    if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
    if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
    if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
    if (bytes.find('\0') == std::string_view::npos) return nullptr;
    if (mostlyZeroAt(bytes, 1)) return "UTF-16LE";
    return mostlyZeroAt(bytes, 0) ? "UTF-16BE" : nullptr;
}

bool isHigh(char byte) {
    return static_cast<unsigned char>(byte) >= 0x80;
}

/// Almost any bytes are valid Windows-1252, so what would read as nonsense has to be recognised.
void expectWestern(std::string_view bytes) {
    size_t run = 0;  // Western words have few accents in a row; in other scripts every letter is high
    for (size_t i = 0; i < bytes.size(); ++i) {
        const bool continues = i + 1 < bytes.size() && (static_cast<unsigned char>(bytes[i + 1]) >> 6U) == 2;
        if (bytes.substr(i).starts_with("\xE2\x80") || (bytes[i] == '\xC3' && continues))
            throw BadInput("it mixes UTF-8 with another encoding; save it as UTF-8");
        if (!isHigh(bytes[i])) run = 0;
        if (isHigh(bytes[i]) && (i == 0 || bytes[i] != bytes[i - 1]) && ++run > 4)
            throw BadInput("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8");
    }
}

std::string guessAndConvert(std::string_view bytes) {
    if (const char* encoding = wideEncoding(bytes)) return convert(bytes, encoding);
    bytes = withoutByteOrderMark(bytes);
    if (isUtf8(bytes)) return std::string(bytes);
    if (bytes.find('\0') == std::string_view::npos) expectWestern(bytes);
    return convert(bytes, "WINDOWS-1252");
}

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
    return isAscii(bytes) || toUtf8(toCodePoints(bytes)) == bytes;
}

std::string_view withoutByteOrderMark(std::string_view utf8) {
    while (utf8.starts_with(byteOrderMark)) utf8.remove_prefix(byteOrderMark.size());
    return utf8;
}

bool isWideText(std::string_view start) {
    return wideEncoding(start) != nullptr;
}

std::string toNfc(std::string_view utf8) {
    return normalise(utf8, UTF8PROC_COMPOSE);
}

std::string toNfd(std::string_view utf8) {
    return normalise(utf8, UTF8PROC_DECOMPOSE);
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
    while (text.starts_with(byteOrderMark)) text.erase(0, byteOrderMark.size());
    if (text.find('\0') != std::string::npos) throw BadInput("it holds binary data, not text");
    return text;
}

const char* encodingOf(std::string_view bytes) {
    if (const char* encoding = wideEncoding(bytes)) return encoding;
    return isUtf8(bytes) ? "UTF-8" : "WINDOWS-1252";
}

std::optional<std::string> encodeText(std::string_view utf8, const char* encoding) {
    if (std::string_view(encoding) == "UTF-8") return std::string(utf8);
    return recode(utf8, "UTF-8", encoding);
}

}  // namespace reelsmith
