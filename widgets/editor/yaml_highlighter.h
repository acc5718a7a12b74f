#pragma once

#include <QSyntaxHighlighter>

namespace reelsmith {

/// Highlights a config's sections, keys, numbers, quoted text and comments.
class YamlHighlighter : public QSyntaxHighlighter {
public:
    explicit YamlHighlighter(QTextDocument* document);

protected:
    void highlightBlock(const QString& line) override;
};

}  // namespace reelsmith
