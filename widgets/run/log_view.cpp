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

constexpr int maxVisibleLines = 1000;

}  // namespace

class LogHighlighter : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

    QString searchText;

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
        if (searchText.isEmpty()) return;
        QTextCharFormat found;
        found.setBackground(theme::accent(90));
        for (qsizetype at = -1; (at = line.indexOf(searchText, at + 1, Qt::CaseInsensitive)) >= 0;)
            setFormat(static_cast<int>(at), static_cast<int>(searchText.size()), found);
    }
};

LogView::LogView(const QStringList* lines, QWidget* parent)
    : QFrame(parent),
      lines_(lines),
      search_(theme::searchField(tr("Search the log"), tr("Search"))),
      count_(theme::label({}, "help")),
      view_(new QPlainTextEdit),
      highlighter_(new LogHighlighter(view_->document())) {
    view_->setProperty("role", "log");
    view_->setAccessibleName(tr("Log"));
    view_->setReadOnly(true);
    view_->setMinimumHeight(40);
    view_->setMaximumBlockCount(maxVisibleLines);
    theme::onChanged(highlighter_);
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
    const QString searchText = search_->text();
    if (kept == 0) {
        view_->clear();
        matches_ = 0;
        highlighter_->searchText = searchText;
    }
    const QStringList added =
        searchText.isEmpty() ? lines_->mid(kept) : lines_->mid(kept).filter(searchText, Qt::CaseInsensitive);
    matches_ += added.size();
    if (!added.isEmpty())
        view_->appendPlainText(added.last(std::min<qsizetype>(added.size(), maxVisibleLines)).join('\n'));
    if (kept == 0) view_->moveCursor(QTextCursor::End);

    QString count =
        searchText.isEmpty() ? QString() : tr("%L1 of %L2 lines").arg(matches_).arg(lines_->size());
    if (matches_ > maxVisibleLines)
        count = tr("the last %L1 of %L2 lines").arg(maxVisibleLines).arg(matches_);
    count_->setText(count);
    view_->setPlaceholderText(searchText.isEmpty() ? tr("The engine's messages appear here.")
                                                   : tr("No line has that."));
}

QString LogView::text() const {
    return view_->toPlainText();
}

}  // namespace reelsmith
