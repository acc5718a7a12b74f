#include "widgets/editor/shell_highlighter.h"

#include "widgets/theme/theme.h"

namespace reelsmith {

ShellHighlighter::ShellHighlighter(QTextDocument* document) : QSyntaxHighlighter(document) {
    theme::onChanged(this);
}

void ShellHighlighter::highlightBlock(const QString& line) {
    constexpr int inConfig = 1;
    const auto paint = [&](qsizetype length, QColor color) { setFormat(0, static_cast<int>(length), color); };
    setCurrentBlockState(0);
    if (previousBlockState() == inConfig) {
        if (line == "REELSMITH_CONFIG") return;
        setCurrentBlockState(inConfig);
        paint(line.size(), theme::green());
        if (!line.trimmed().startsWith('-')) paint(line.indexOf(':') + 1, theme::blue());
    } else if (line.startsWith("#SBATCH")) {
        paint(line.size(), theme::accent());
    } else if (line.trimmed().startsWith('#')) {
        paint(line.size(), theme::muted());
    } else if (line.contains("<<'REELSMITH_CONFIG'")) {
        setCurrentBlockState(inConfig);
    }
}

}  // namespace reelsmith
