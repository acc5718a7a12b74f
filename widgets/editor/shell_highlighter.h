#pragma once

#include <QSyntaxHighlighter>

namespace reelsmith {

/// Colours a job script's comments, #SBATCH lines and carried config, to show its parts at a glance.
class ShellHighlighter : public QSyntaxHighlighter {
public:
    explicit ShellHighlighter(QTextDocument* document);

protected:
    void highlightBlock(const QString& line) override;
};

}  // namespace reelsmith
