#include "widgets/form/list_editor.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QKeyEvent>
#include <QLineEdit>
#include <QListWidget>
#include <QMimeData>
#include <QPainter>
#include <QRegularExpression>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <QToolButton>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int rowHeight = 24;
constexpr int maxVisibleRows = 8;
/// Marks a row that is empty because it is being typed, as opposed to an empty item in the config.
constexpr int pendingRole = Qt::UserRole;

/// Commits each keystroke at once, and forwards a paste of several lines to the list.
class ImmediateCommitDelegate : public QStyledItemDelegate {
public:
    explicit ImmediateCommitDelegate(QListWidget* list) : QStyledItemDelegate(list), list_(list) {}

    QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& /*option*/,
                          const QModelIndex& index) const override {
        auto* line = new QLineEdit(index.data().toString(), parent);
        line->setProperty("role", "item");
        line->setAccessibleName(ListEditor::tr("Item %1").arg(index.row() + 1));
        connect(line, &QLineEdit::textEdited, list_,
                [line, list = list_] { Q_EMIT list->itemDelegate()->commitData(line); });
        return line;
    }
    void setEditorData(QWidget* /*editor*/, const QModelIndex& /*index*/) const override {}

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {1, rowHeight};
    }

protected:
    bool eventFilter(QObject* editor, QEvent* event) override {
        if (event->type() != QEvent::KeyPress ||
            !dynamic_cast<QKeyEvent*>(event)->matches(QKeySequence::Paste) ||
            !QApplication::clipboard()->text().trimmed().contains('\n'))
            return QStyledItemDelegate::eventFilter(editor, event);
        Q_EMIT closeEditor(qobject_cast<QWidget*>(editor));
        QApplication::sendEvent(list_, event);
        return true;
    }

private:
    QListWidget* list_;
};

QStringList splitItems(const QString& text, bool splitsAtCommas) {
    QStringList pieces = text.split(QRegularExpression(splitsAtCommas ? "[\r\n,]" : "[\r\n]"));
    for (QString& piece : pieces) piece = piece.trimmed();
    pieces.removeAll(QString());
    return pieces;
}

}  // namespace

ListEditor::ListEditor(const QString& label, bool splitsAtCommas, QWidget* parent)
    : QWidget(parent),
      splitsAtCommas_(splitsAtCommas),
      list_(new QListWidget),
      add_(theme::button("addItem", theme::Glyph::Plus, tr("Add an item (Insert), or paste many"))),
      remove_(theme::button("removeItem", theme::Glyph::Minus, tr("Remove the selected items (Delete)"))),
      up_(theme::button("raiseItem", theme::Glyph::Up, tr("Move the item up (Alt+Up)"))),
      down_(theme::button("lowerItem", theme::Glyph::Down, tr("Move the item down (Alt+Down)"))) {
    list_->setAccessibleName(label);
    list_->setProperty("role", "items");
    list_->setItemDelegate(new ImmediateCommitDelegate(list_));
    list_->setUniformItemSizes(true);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    list_->setDragDropMode(QAbstractItemView::InternalMove);
    list_->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::SelectedClicked |
                           QAbstractItemView::EditKeyPressed | QAbstractItemView::AnyKeyPressed);
    list_->installEventFilter(this);
    list_->viewport()->installEventFilter(this);
    setFocusProxy(list_);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(3);
    layout->addWidget(list_, 1, Qt::AlignTop);
    for (QToolButton* button : {add_, remove_, up_, down_}) layout->addWidget(button, 0, Qt::AlignTop);

    connect(add_, &QToolButton::clicked, this, &ListEditor::add);
    connect(remove_, &QToolButton::clicked, this, &ListEditor::removeSelected);
    connect(up_, &QToolButton::clicked, this, [this] { moveCurrent(-1); });
    connect(down_, &QToolButton::clicked, this, [this] { moveCurrent(1); });
    connect(list_, &QListWidget::itemSelectionChanged, this, &ListEditor::refresh);
    connect(list_, &QListWidget::itemChanged, this, [this](QListWidgetItem* item) {
        const QSignalBlocker blocker(list_);
        item->setData(pendingRole, item->text().isEmpty());
        emitEdited(true);
    });
    connect(list_->model(), &QAbstractItemModel::rowsMoved, this, [this] { emitEdited(false); });
    connect(list_->itemDelegate(), &QAbstractItemDelegate::closeEditor, this, &ListEditor::finishItem);
    refresh();
}

void ListEditor::acceptFiles() {
    acceptsFiles_ = true;
    list_->setTextElideMode(Qt::ElideLeft);  // the file's name matters most
}

TextList ListEditor::items() const {
    TextList all;
    for (int row = 0; row < list_->count(); ++row) {
        const QListWidgetItem* item = list_->item(row);
        if (item->data(pendingRole).toBool()) continue;
        for (const QString& piece :
             splitsAtCommas_ ? splitItems(item->text(), true) : QStringList{item->text()})
            all.push_back(piece.toStdString());
    }
    return all;
}

void ListEditor::setItems(const TextList& items) {
    if (items == this->items()) return;  // does not disturb typing
    const QScopedValueRollback updating(isUpdating_, true);
    const int current = list_->currentRow();
    if (isAncestorOf(QApplication::focusWidget())) list_->setFocus();
    list_->clear();
    for (const std::string& item : items) insert(list_->count(), toQt(item));
    list_->setCurrentRow(std::min(current, list_->count() - 1));
    refresh();
}

QWidgetList ListEditor::controls() const {
    return {list_, add_, remove_, up_, down_};
}

bool ListEditor::eventFilter(QObject* watched, QEvent* event) {
    if (watched == list_ && event->type() == QEvent::KeyPress)
        return handleKey(*dynamic_cast<QKeyEvent*>(event));
    if (auto* drop = dynamic_cast<QDropEvent*>(event)) return handleDrop(*drop);
    if (watched == list_ || list_->count() > 0) return false;
    if (event->type() == QEvent::Paint) {
        QPainter painter(list_->viewport());
        painter.setPen(theme::faint());
        painter.drawText(list_->viewport()->rect().adjusted(6, 0, 0, 0), Qt::AlignVCenter,
                         acceptsFiles_ ? tr("None. Drop files here, or click to type a path.")
                                       : tr("None. Click to add one, or paste many."));
    }
    if (event->type() != QEvent::MouseButtonRelease) return false;
    add();
    return true;
}

bool ListEditor::handleKey(const QKeyEvent& key) {
    const bool withAlt = key.modifiers().testFlag(Qt::AltModifier);
    if (key.matches(QKeySequence::Paste)) {
        paste();
    } else if (key.matches(QKeySequence::Copy)) {
        QStringList lines;
        for (int row = 0; row < list_->count(); ++row) {
            if (list_->item(row)->isSelected()) lines << list_->item(row)->text();
        }
        QApplication::clipboard()->setText(lines.join('\n'));
    } else if (key.key() == Qt::Key_Delete || key.key() == Qt::Key_Backspace) {
        removeSelected();
    } else if (key.key() == Qt::Key_Insert) {
        add();
    } else if (withAlt && (key.key() == Qt::Key_Up || key.key() == Qt::Key_Down)) {
        moveCurrent(key.key() == Qt::Key_Up ? -1 : 1);
    } else {
        return false;
    }
    return true;
}

/// Also the drag's events before the drop.
bool ListEditor::handleDrop(QDropEvent& drop) {
    const QList<QUrl> files = drop.mimeData()->urls();
    if (!acceptsFiles_ || files.isEmpty() || !std::ranges::all_of(files, &QUrl::isLocalFile)) return false;
    drop.setDropAction(Qt::CopyAction);  // after a move, a file manager would delete them
    drop.accept();
    if (drop.type() != QEvent::Drop) return true;
    list_->setFocus();
    for (const QUrl& file : files) insert(list_->count(), file.toLocalFile());
    emitEdited(false);
    return true;
}

void ListEditor::insert(int row, const QString& text) {
    auto* item = new QListWidgetItem(text);
    item->setFlags(item->flags() | Qt::ItemIsEditable);
    item->setData(pendingRole, text.isEmpty() && !isUpdating_);
    list_->insertItem(row, item);
}

void ListEditor::add() {
    list_->setFocus();
    finishItem();
    insert(list_->count(), {});
    refresh();
    list_->setCurrentRow(list_->count() - 1, QItemSelectionModel::ClearAndSelect);
    list_->editItem(list_->currentItem());
}

void ListEditor::removeSelected() {
    qDeleteAll(list_->selectedItems());
    list_->setCurrentRow(list_->currentRow(), QItemSelectionModel::ClearAndSelect);
    emitEdited(false);
}

void ListEditor::moveCurrent(int by) {
    const int from = list_->currentRow();
    if (from < 0 || from + by < 0 || from + by >= list_->count()) return;
    list_->insertItem(from + by, list_->takeItem(from));
    list_->setCurrentRow(from + by, QItemSelectionModel::ClearAndSelect);
    emitEdited(false);
}

void ListEditor::paste() {
    int row = list_->currentRow() < 0 ? list_->count() : list_->currentRow() + 1;
    for (const QString& piece : splitItems(QApplication::clipboard()->text(), splitsAtCommas_))
        insert(row++, piece);
    list_->setCurrentRow(row - 1, QItemSelectionModel::ClearAndSelect);
    emitEdited(false);
}

/// Makes the rows match items(): removes empty ones, and splits those with commas.
void ListEditor::finishItem() {
    if (isUpdating_) return;
    const QScopedValueRollback updating(isUpdating_, true);
    for (int row = list_->count() - 1; row >= 0; --row) {
        const QListWidgetItem* item = list_->item(row);
        if (!item->data(pendingRole).toBool() && !(splitsAtCommas_ && item->text().contains(','))) continue;
        int next = row + 1;
        for (const QString& word : splitItems(item->text(), true)) insert(next++, word);
        delete item;
    }
    refresh();
}

void ListEditor::refresh() {
    list_->setFixedHeight(std::clamp(list_->count(), 1, maxVisibleRows) * rowHeight + 4);
    const int row = list_->selectedItems().isEmpty() ? -1 : list_->currentRow();
    const auto enable = [this](QToolButton* button, bool usable) {
        if (!usable && button->hasFocus()) list_->setFocus();
        button->setEnabled(usable);
    };
    enable(remove_, row >= 0);
    enable(up_, row > 0);
    enable(down_, row >= 0 && row + 1 < list_->count());
}

void ListEditor::emitEdited(bool typed) {
    if (isUpdating_) return;
    refresh();
    Q_EMIT edited(typed);
}

}  // namespace reelsmith
