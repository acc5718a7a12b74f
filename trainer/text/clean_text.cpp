#include "trainer/text/clean_text.h"

#include <algorithm>

#include "trainer/base/text/unicode.h"
#include "trainer/text/characters.h"
#include "trainer/text/html.h"

namespace reelsmith {
namespace {

bool within(char32_t code, char32_t first, char32_t last) {
    return code >= first && code <= last;
}

bool isInvisibleControl(char32_t code) {
    return code <= 0x08 || code == 0x0B || within(code, 0x0E, 0x1F) || code == 0x7F || code == 0xFEFF ||
           within(code, 0x206A, 0x206F) || within(code, 0xFFF9, 0xFFFC);
}

bool isLigatureOrWide(char32_t code) {
    return within(code, 0xFB00, 0xFB06) || within(code, 0x132, 0x133) || code == 0x149 ||
           within(code, 0x1C4, 0x1CC) || within(code, 0x1F1, 0x1F3) || within(code, 0xFF01, 0xFFEF) ||
           code == 0x3000;
}

/// ftfy's fix_c1_controls, fix_latin_ligatures, fix_character_width and uncurl_quotes.
std::u32string withPlainCharacters(const std::u32string& text) {
    std::u32string result;
    for (const char32_t stored : text) {
        const char32_t code = fromC1Control(stored);
        if (code == 0xFB05) {
            result += U"ſt";  // NFKC would also shorten the s
        } else if (isLigatureOrWide(code)) {
            result += toNfkc({code});
        } else {
            result += code;
        }
    }
    for (char32_t& code : result) {
        if (code == 0x2BC || within(code, U'‘', U'‛')) code = U'\'';
        if (within(code, U'“', U'‟')) code = U'"';
    }
    return result;
}

/// Without ANSI codes such as ESC [ 1;31 m.
std::u32string withoutTerminalEscapes(std::u32string_view text) {
    std::u32string result;
    for (size_t at = 0; at < text.size(); ++at) {
        const size_t end = text.substr(at).starts_with(U"\x1B[")
                               ? text.find_first_not_of(U"0123456789;", at + 2)
                               : std::u32string_view::npos;
        if (end < text.size() && (within(text[end], U'a', U'z') || within(text[end], U'A', U'Z'))) {
            at = end;
        } else {
            result += text[at];
        }
    }
    return result;
}

/// Repeats the fixes until they change nothing, since one may uncover work for another.
std::u32string fixLine(std::u32string line, bool unescapes) {
    constexpr int mostPasses = 32;  // or a line of &amp;amp;amp;... would take quadratic time
    for (int pass = 0; pass < mostPasses; ++pass) {
        std::u32string fixed =
            withoutTerminalEscapes(withPlainCharacters(unescapes ? unescapeTerminatedHtml(line) : line));
        std::erase_if(fixed, isInvisibleControl);
        fixed = toNfc(fixed);
        if (fixed == line) break;
        line = std::move(fixed);
    }
    return line;
}

/// ftfy.fix_text() without fix_encoding. From the first line that may hold a tag, entities are left alone.
std::u32string fixText(std::u32string_view text) {
    std::u32string result;
    for (bool unescapes = true; !text.empty();) {
        const std::u32string line(text.substr(0, std::min(text.find(U'\n'), text.size() - 1) + 1));
        text.remove_prefix(line.size());
        unescapes = unescapes && line.find(U'<') == std::u32string::npos;
        result += fixLine(line, unescapes);
    }
    return result;
}

}  // namespace

std::string basicClean(const std::string& caption) {
    return toUtf8(unescapeHtml(unescapeHtml(fixText(toCodePoints(caption)))));
}

std::string promptClean(const std::string& prompt) {
    std::u32string text;
    for (const char32_t code : toCodePoints(basicClean(prompt))) {
        if (classify(code) != CharacterClass::Space) {
            text += code;
        } else if (!text.empty() && !text.ends_with(U' ')) {
            text += U' ';
        }
    }
    if (text.ends_with(U' ')) text.pop_back();
    return toUtf8(text);
}

std::string cleanForClip(const std::string& caption) {
    std::u32string text = toCodePoints(basicClean(caption));
    const auto isLetter = [&](size_t i) {
        return i < text.size() && classify(text[i]) == CharacterClass::Letter;
    };
    for (size_t i = 1; i < text.size(); ++i) {
        if (text[i] == U'Σ' && isLetter(i - 1) && !isLetter(i + 1)) text[i] = U'ς';
    }
    return toUtf8(text);
}

}  // namespace reelsmith
