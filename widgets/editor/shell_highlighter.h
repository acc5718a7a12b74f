#pragma once

#include <QSyntaxHighlighter>

namespace reelsmith {

/// Highlights a job script's comments, #SBATCH lines and embedded config.
class ShellHighlighter : public QSyntaxHighlighter {
public:
    explicit ShellHighlighter(QTextDocument* document);

protected:
    void highlightBlock(const QString& line) override;
};

}  // namespace reelsmith
