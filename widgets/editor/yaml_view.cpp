#include "widgets/editor/yaml_view.h"

#include <QPainter>
#include <QScrollBar>
#include <QTextBlock>
#include <QToolTip>

#include "widgets/editor/yaml_highlighter.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

YamlView::YamlView(QWidget* parent) : QPlainTextEdit(parent), gutter_(new QWidget(this)) {
    setAccessibleName(tr("The config as YAML"));
    setProperty("role", "log");
    setLineWrapMode(NoWrap);
    setTabChangesFocus(true);
    setUndoRedoEnabled(false);
    setAcceptDrops(false);  // a dropped file is for the window to open
    new YamlHighlighter(document());
    gutter_->installEventFilter(this);
    connect(this, &QPlainTextEdit::blockCountChanged, this, &YamlView::updateGutterGeometry);
    connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
    connect(this, &QPlainTextEdit::textChanged, this, [this] {  // highlighting emits it too
        if (std::exchange(shown_, text()) != text()) Q_EMIT edited();
    });
    theme::onChanged(this, [this] { updateExtraSelections(); });
}

QString YamlView::text() const {
    return document()->toRawText().replace(QChar::ParagraphSeparator, '\n');
}

void YamlView::display(const QString& text) {
    const QString old = this->text();
    if (old == text) return;
    auto head = std::ranges::mismatch(old, text).in1 - old.begin();
    if (head > 0 && old[head - 1].isHighSurrogate()) --head;
    auto tail = std::mismatch(old.rbegin(), old.rend() - head, text.rbegin(), text.rend() - head).first -
                old.rbegin();
    if (tail > 0 && old[old.size() - tail].isLowSurrogate()) --tail;

    const QPoint scroll(horizontalScrollBar()->value(), verticalScrollBar()->value());
    QTextCursor change(document());
    change.setPosition(static_cast<int>(head));
    change.setPosition(static_cast<int>(old.size() - tail), QTextCursor::KeepAnchor);
    {
        const QSignalBlocker blocker(this);
        change.insertText(text.mid(head, text.size() - head - tail));
        shown_ = this->text();
        if (hasFocus()) setTextCursor(change);  // an undo, which the user needs to see
    }
    if (!hasFocus()) {
        horizontalScrollBar()->setValue(scroll.x());
        verticalScrollBar()->setValue(scroll.y());
    }
    updateGutterGeometry();
}

void YamlView::setErrors(std::map<int, QString> errors) {
    errors_ = std::move(errors);
    updateExtraSelections();
}

void YamlView::highlightLine(int line) {
    highlightedLine_ = line;
    updateExtraSelections();
    const int first = verticalScrollBar()->value() + 1;
    const int count = viewport()->height() / fontMetrics().lineSpacing() - 1;
    if (line > 0 && (line < first || line >= first + count))
        verticalScrollBar()->setValue(line - 1 - count / 2);
}

void YamlView::goToLine(int line) {
    QTextCursor cursor(document()->findBlockByNumber(std::clamp(line, 1, blockCount()) - 1));
    cursor.movePosition(QTextCursor::EndOfBlock);
    setTextCursor(cursor);
    setFocus();
}

void YamlView::updateExtraSelections() {
    QList<QTextEdit::ExtraSelection> selections;
    const auto addSelection = [&](int line, const QColor& color) {
        const QTextBlock block = document()->findBlockByNumber(line - 1);
        if (!block.isValid()) return;
        QTextEdit::ExtraSelection whole{QTextCursor(block), {}};
        whole.format.setBackground(color);
        whole.format.setProperty(QTextFormat::FullWidthSelection, true);
        selections << whole;
    };
    if (!errors_.contains(highlightedLine_)) addSelection(highlightedLine_, theme::blue(32));
    for (const auto& error : errors_) addSelection(error.first, theme::danger(42));
    setExtraSelections(selections);
    gutter_->update();
}

void YamlView::updateGutterGeometry() {
    const int width = fontMetrics().horizontalAdvance(QString::number(std::max(blockCount(), 99))) + 12;
    if (viewportMargins().left() != width) setViewportMargins(width, 0, 0, 0);
    gutter_->setGeometry(contentsRect().x(), viewport()->y(), width, viewport()->height());
    gutter_->update();
}

void YamlView::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    updateGutterGeometry();
}

/// A new line is indented as the last, or deeper below a key that has no value.
void YamlView::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter)
        return QPlainTextEdit::keyPressEvent(event);
    const QString before = textCursor().block().text().left(textCursor().positionInBlock());
    const auto indent =
        std::ranges::find_if(before, [](QChar letter) { return letter != ' '; }) - before.begin();
    insertPlainText('\n' + QString(indent + (before.endsWith(':') ? 2 : 0), ' '));
    ensureCursorVisible();
}

bool YamlView::eventFilter(QObject* watched, QEvent* event) {
    if (watched != gutter_) return QPlainTextEdit::eventFilter(watched, event);
    if (event->type() == QEvent::Paint) paintGutter();
    if (event->type() == QEvent::ToolTip) {
        const auto* help = dynamic_cast<QHelpEvent*>(event);
        const auto error = errors_.find(cursorForPosition({0, help->y()}).blockNumber() + 1);
        QToolTip::showText(help->globalPos(),
                           error == errors_.end() ? "" : theme::plainToolTip(error->second));
    }
    return event->type() == QEvent::Paint || event->type() == QEvent::ToolTip;
}

void YamlView::paintGutter() {
    QPainter painter(gutter_);
    painter.setFont(font());
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const QRectF blockRect = blockBoundingGeometry(block).translated(contentOffset());
        if (blockRect.top() > gutter_->height()) break;
        const int line = block.blockNumber() + 1;
        const bool hasError = errors_.contains(line);
        const QRectF cell(0, blockRect.top(), gutter_->width(), fontMetrics().height());
        if (hasError) painter.fillRect(cell, theme::danger());
        painter.setPen(hasError ? theme::panel() : line == highlightedLine_ ? theme::text() : theme::faint());
        painter.drawText(cell.adjusted(0, 0, -7, 0), Qt::AlignRight, QString::number(line));
    }
}

}  // namespace reelsmith
