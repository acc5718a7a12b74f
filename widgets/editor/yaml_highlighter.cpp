#include "widgets/editor/yaml_highlighter.h"

#include <QRegularExpression>

#include "widgets/theme/theme.h"

namespace reelsmith {

YamlHighlighter::YamlHighlighter(QTextDocument* document) : QSyntaxHighlighter(document) {
    theme::onChanged(this);
}

// A block's state is the indentation of the key whose "|" or ">" text it lies in, or -1.
void YamlHighlighter::highlightBlock(const QString& line) {
    static const QRegularExpression firstLetter(R"(\S)");
    static const QRegularExpression token(
        R"re((?<comment>(?<!\S)#.*))re"
        R"re(|(?:^|(?<=[,\[{]|[:-] ))\s*+(?:(?<quoted>"(?:[^"\\]|\\.)*+"?|'[^']*+'?))re"
        R"re(|(?<key>[\w.]++)(?=:(?:\s|$)))re"
        R"re(|(?<literal>[-+]?\.?\d[\d._]*+(?:e[-+]?\d+)?%?|true|false)(?=\s*(?:[,\]}#]|$)))re"
        R"re(|(?<block>[|>][-+\d]*)(?=\s*(?:#|$))))re");

    const auto indent = static_cast<int>(line.indexOf(firstLetter));
    if (previousBlockState() >= 0 && (indent < 0 || indent > previousBlockState())) {
        setCurrentBlockState(previousBlockState());
        return setFormat(0, static_cast<int>(line.size()), theme::green());
    }
    setCurrentBlockState(-1);
    for (const QRegularExpressionMatch& match : token.globalMatch(line)) {
        const auto paint = [&](const char* group, theme::Color color) {
            setFormat(static_cast<int>(match.capturedStart(group)),
                      static_cast<int>(match.capturedLength(group)), color());
        };
        paint("comment", theme::muted);
        paint("quoted", theme::green);
        paint("key", indent == 0 ? theme::accent : theme::blue);
        paint("literal", theme::violet);
        if (match.capturedLength("block") > 0) setCurrentBlockState(indent);
    }
}

}  // namespace reelsmith
