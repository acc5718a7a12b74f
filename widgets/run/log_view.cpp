#include "widgets/run/log_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QScrollBar>
#include <QSyntaxHighlighter>

#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int linesShown = 1000;

}  // namespace

class LogColours : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

    QString sought;

protected:
    void highlightBlock(const QString& line) override {
        if (const auto stampEnd = static_cast<int>(line.indexOf("  ")); stampEnd >= 0) {
            setFormat(0, stampEnd, theme::faint());
            const QStringView message = QStringView(line).mid(stampEnd + 2);
            if (message.startsWith(u"warning:"))
                setFormat(stampEnd, static_cast<int>(line.size()), theme::accent());
            if (message.startsWith(u"error:"))
                setFormat(stampEnd, static_cast<int>(line.size()), theme::danger());
        }
        if (sought.isEmpty()) return;
        QTextCharFormat found;
        found.setBackground(theme::accent(90));
        for (qsizetype at = -1; (at = line.indexOf(sought, at + 1, Qt::CaseInsensitive)) >= 0;)
            setFormat(static_cast<int>(at), static_cast<int>(sought.size()), found);
    }
};

LogView::LogView(const QStringList* lines, QWidget* parent)
    : QFrame(parent),
      lines_(lines),
      search_(new QLineEdit),
      count_(theme::label({}, "help")),
      view_(new QPlainTextEdit),
      colours_(new LogColours(view_->document())) {
    view_->setProperty("role", "log");
    view_->setAccessibleName(tr("Log"));
    view_->setReadOnly(true);
    view_->setMinimumHeight(40);
    view_->setMaximumBlockCount(linesShown);
    theme::onChanged(colours_);
    search_->setObjectName("search");
    search_->setAccessibleName(tr("Search the log"));
    search_->setPlaceholderText(tr("Search"));
    search_->setClearButtonEnabled(true);
    search_->setFixedWidth(170);
    count_->setObjectName("logCount");

    auto* header = new QHBoxLayout;
    header->setSpacing(10);
    header->addWidget(theme::label(tr("Log"), "heading"));
    header->addWidget(count_, 1);
    header->addWidget(search_);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->setContentsMargins(14, 7, 7, 7);
    layout->addWidget(view_, 1);
    connect(search_, &QLineEdit::textChanged, this, [this] { refresh(0); });
    refresh(0);
}

void LogView::refresh(qsizetype kept) {
    const QString sought = search_->text();
    if (kept == 0) {
        view_->clear();
        matches_ = 0;
        colours_->sought = sought;
    }
    const QStringList added =
        sought.isEmpty() ? lines_->mid(kept) : lines_->mid(kept).filter(sought, Qt::CaseInsensitive);
    matches_ += added.size();
    if (!added.isEmpty())
        view_->appendPlainText(added.last(std::min<qsizetype>(added.size(), linesShown)).join('\n'));
    if (kept == 0) view_->moveCursor(QTextCursor::End);

    QString count = sought.isEmpty() ? QString() : tr("%L1 of %L2 lines").arg(matches_).arg(lines_->size());
    if (matches_ > linesShown) count = tr("the last %L1 of %L2 lines").arg(linesShown).arg(matches_);
    count_->setText(count);
    view_->setPlaceholderText(sought.isEmpty() ? tr("The engine's messages appear here.")
                                               : tr("No line has that."));
}

QString LogView::text() const {
    return view_->toPlainText();
}

}  // namespace reelsmith
