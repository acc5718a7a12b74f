#include "widgets/log_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QSyntaxHighlighter>

#include "widgets/theme.h"

namespace reelsmith {
namespace {

constexpr int linesKept = 5000;

class LogColours : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& line) override {
        const auto stampEnd = static_cast<int>(line.indexOf("  "));
        if (stampEnd < 0) return;
        setFormat(0, stampEnd, theme::faint());
        const QStringView message = QStringView(line).mid(stampEnd + 2);
        if (message.startsWith(u"warning:"))
            setFormat(stampEnd, static_cast<int>(line.size()), theme::accent());
        if (message.startsWith(u"error:"))
            setFormat(stampEnd, static_cast<int>(line.size()), theme::danger());
    }
};

}  // namespace

LogView::LogView(QWidget* parent) : QFrame(parent), view_(new QPlainTextEdit) {
    view_->setProperty("role", "log");
    view_->setAccessibleName(tr("Log"));
    view_->setReadOnly(true);
    view_->setMinimumHeight(40);
    view_->setMaximumBlockCount(linesKept);
    view_->setPlaceholderText(tr("The engine's messages appear here."));
    new LogColours(view_->document());

    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("Log"), "heading"));
    theme::makeCard(this, header)->addWidget(view_, 1);
}

void LogView::append(const QStringList& lines) {
    view_->appendPlainText(lines.last(std::min<qsizetype>(lines.size(), linesKept)).join('\n'));
}

void LogView::clear() {
    view_->clear();
}

QString LogView::text() const {
    return view_->toPlainText();
}

}  // namespace reelsmith
