#include "trainer/dataset/captions/captions.h"

#include <algorithm>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {

std::string normalizeCaption(std::string_view text) {
    if (text.size() > maxCaptionBytes)
        throw BadInput("its caption is larger than {} KiB", maxCaptionBytes / 1024);
    std::string caption = isAscii(text) ? std::string(text) : replaceAll(toNfc(text), "\u00A0", " ");
    if (caption.find('\r') != std::string::npos)
        caption = replaceAll(replaceAll(caption, "\r\n", "\n"), "\r", "\n");
    if (caption.find('\n') == std::string::npos) return trimmed(caption);
    std::string lines;
    for (const std::string& line : split(caption, '\n')) lines += trimmed(line) + '\n';
    return trimmed(lines);
}

std::vector<std::string> alternativesOf(std::string_view text, bool hasAlternatives) {
    if (!hasAlternatives || text.empty()) return {std::string(text)};
    std::vector<std::string> lines = split(text, '\n');
    std::erase(lines, "");
    return lines;
}

int countWords(std::string_view text, bool hasAlternatives) {
    enum class Run : uint8_t { Space, Marks, Letters };
    int longest = 0;
    int count = 0;
    Run previous = Run::Space;
    for (const unsigned char byte : text) {
        if (byte == '\n' && hasAlternatives) longest = std::max(longest, std::exchange(count, 0));
        Run run = std::ispunct(byte) != 0 && byte != '\'' ? Run::Marks : Run::Letters;
        if (byte <= ' ') run = Run::Space;
        const bool isDigit = std::isdigit(byte) != 0;  // each is a token
        // From U+3000 on are scripts without spaces, which take a token or more for each character.
        if ((run != previous && run != Run::Space) || byte >= 0xE3 || isDigit) ++count;
        previous = isDigit ? Run::Space : run;
    }
    return std::max(longest, count);
}

}  // namespace reelsmith
