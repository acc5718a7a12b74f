#include "trainer/base/text/encoding.h"

#include <iconv.h>

#include <bit>

#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

using namespace std::string_view_literals;

constexpr auto utf8Name = "UTF-8";
constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

std::optional<std::string> recode(std::string_view bytes, const std::string& source,
                                  const std::string& target) {
    iconv_t converter = iconv_open(target.c_str(), source.c_str());
    if (std::bit_cast<intptr_t>(converter) == -1)
        throw BadInput("this system cannot turn {} text into {}", source, target);
    std::string input(bytes);
    std::string output(4 * input.size() + 4, '\0');
    char* from = input.data();
    char* to = output.data();
    size_t unread = input.size();
    size_t room = output.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv(converter, nullptr, nullptr, &to,
          &room);  // Hebrew and Vietnamese hold a letter back for its accent
    iconv_close(converter);
    if (unread > 0) return std::nullopt;
    output.resize(output.size() - room);
    return output;
}

/// The encoding whose byte-order mark `bytes` start with, or nothing.
std::string_view markedEncoding(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
    if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
    if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
    if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
    return bytes.starts_with(byteOrderMark) ? utf8Name : "";
}

bool hasNul(std::string_view bytes) {
    return bytes.find('\0') != std::string_view::npos;
}

}  // namespace

void expectEncoding(const std::string& name) {
    // After a slash come iconv's options, which drop or replace characters.
    iconv_t converter = iconv_open(utf8Name, name.c_str());
    const bool isKnown = std::bit_cast<intptr_t>(converter) != -1;
    if (isKnown) iconv_close(converter);
    if (isKnown && name.find('/') == std::string::npos) return;
    throw BadInput(
        "no encoding is called {}; try windows-1252, windows-1250, gbk or cp932, or see `iconv -l`", name);
}

std::string encodingOf(std::string_view bytes, const std::string& named) {
    if (const std::string_view marked = markedEncoding(bytes); !marked.empty()) return std::string(marked);
    return named.empty() || (isUtf8(bytes) && !hasNul(bytes)) ? utf8Name : named;
}

std::string decodeText(std::string_view bytes, const std::string& named) {
    const std::string encoding = encodingOf(bytes, named);
    auto text =
        encoding == utf8Name && isUtf8(bytes) ? std::string(bytes) : recode(bytes, encoding, utf8Name);
    if (hasNul(text ? *text : encoding == utf8Name ? bytes : ""))
        throw UndecodableText("it holds binary data, or is UTF-16 without a byte-order mark");
    if (!text) throw UndecodableText("it is not {} text", encoding);
    text->erase(0, text->size() - withoutByteOrderMark(*text).size());
    return *std::move(text);
}

std::optional<std::string> encodeText(std::string_view utf8, const std::string& encoding) {
    return encoding == utf8Name ? std::string(utf8) : recode(utf8, utf8Name, encoding);
}

bool isWideText(std::string_view start) {
    const std::string_view marked = markedEncoding(start);
    return !marked.empty() && marked != utf8Name;
}

std::string_view withoutByteOrderMark(std::string_view utf8) {
    while (utf8.starts_with(byteOrderMark)) utf8.remove_prefix(byteOrderMark.size());
    return utf8;
}

}  // namespace reelsmith
