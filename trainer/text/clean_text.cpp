#include "trainer/text/clean_text.h"

#include <charconv>
#include <map>

#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/text/characters.h"

namespace reelsmith {
namespace {

/// HTML's names for markup characters, common punctuation and all of Latin-1.
const std::map<std::string, char32_t>& entityNames() {
    static const auto names = [] {
        std::map<std::string, char32_t> table{
            {"amp", U'&'},   {"lt", U'<'},     {"gt", U'>'},    {"quot", U'"'},  {"apos", U'\''},
            {"ndash", U'–'}, {"mdash", U'—'},  {"lsquo", U'‘'}, {"rsquo", U'’'}, {"ldquo", U'“'},
            {"rdquo", U'”'}, {"hellip", U'…'}, {"bull", U'•'},  {"euro", U'€'},  {"trade", U'™'}};
        constexpr std::string_view latin1 =
            "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn "
            "sup2 "
            "sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute "
            "Acirc "
            "Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde "
            "Ograve "
            "Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute "
            "acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth "
            "ntilde "
            "ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml";
        char32_t code = 0xA0;
        for (const auto& name : split(latin1, ' ')) table[name] = code++;
        return table;
    }();
    return names;
}

/// What stands between "&" and ";" as a character, or 0.
char32_t entityValue(const std::string& body) {
    if (!body.starts_with('#')) return entityNames().contains(body) ? entityNames().at(body) : 0;
    const bool hex = body.starts_with("#x") || body.starts_with("#X");
    uint32_t code = 0;
    const char* last = body.data() + body.size();
    const bool whole = std::from_chars(body.data() + (hex ? 2 : 1), last, code, hex ? 16 : 10).ptr == last;
    return whole && code <= 0x10FFFF ? code : 0;
}

std::string unescapeHtml(std::string text) {
    constexpr size_t maxEntityLength = 10;
    for (size_t at = text.find('&'); at != std::string::npos; at = text.find('&', at)) {
        const size_t length = std::string_view(text).substr(at + 1, maxEntityLength).find(';');
        const char32_t code = length == std::string::npos ? 0 : entityValue(text.substr(at + 1, length));
        if (code != 0) text.replace(at, length + 2, toUtf8({&code, 1}));
        if (code != '&') ++at;  // scraped text is often escaped twice
    }
    return text;
}

bool within(char32_t code, char32_t first, char32_t last) {
    return code >= first && code <= last;
}

bool isInvisibleControl(char32_t code) {
    return code <= 0x08 || code == 0x0B || within(code, 0x0E, 0x1F) || code == 0x7F || code == 0xFEFF ||
           within(code, 0x206A, 0x206F) || within(code, 0xFFF9, 0xFFFC);
}

bool isLigatureOrWide(char32_t code) {
    return within(code, 0xFB00, 0xFB06) || within(code, 0x132, 0x133) || within(code, 0x1C4, 0x1CC) ||
           within(code, 0x1F1, 0x1F3) || within(code, 0xFF01, 0xFFEF);
}

}  // namespace

std::string basicClean(const std::string& caption) {
    std::u32string text;
    for (const char32_t code : toCodePoints(unescapeHtml(caption))) {
        if (code == 0x2BC || within(code, U'‘', U'‛')) {
            text += U'\'';
        } else if (within(code, U'“', U'‟')) {
            text += U'"';
        } else if (isLigatureOrWide(code)) {
            text += toNfkc({code});
        } else if (!isInvisibleControl(code)) {
            text += code;
        }
    }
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
