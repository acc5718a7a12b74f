#include "widgets/data/finding_list.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

class FindingDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
        return {100, 3 * option.fontMetrics.height() + 10};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, theme::accent(40));
        painter->fillRect(QRect(option.rect.bottomLeft(), option.rect.bottomRight()), theme::line());
        const QRect available = option.rect.adjusted(6, 4, -6, -4);
        const int lineHeight = option.fontMetrics.height();
        const QString reason = index.data(FindingList::reasonRole).toString().left(600).simplified();
        QFont small = option.font;
        small.setPixelSize(12);
        const bool isShort = QFontMetrics(small).horizontalAdvance(reason) < available.width();
        const QRect text = available.adjusted(0, isShort ? lineHeight / 2 : 0, 0, 0);
        painter->setPen(theme::text());
        painter->drawText(
            text, Qt::TextSingleLine,
            option.fontMetrics.elidedText(index.data().toString(), Qt::ElideMiddle, available.width()));
        painter->setFont(small);
        painter->setPen(theme::muted());
        painter->drawText(
            text.adjusted(0, lineHeight + 1, 0, 0), Qt::TextWordWrap,
            painter->fontMetrics().elidedText(reason, Qt::ElideRight, available.width() * 9 / 5));
        painter->restore();
    }
};

}  // namespace

class FindingList::Model : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    void reset(std::vector<Row> rows) {
        beginResetModel();
        rows_ = std::move(rows);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const auto& [file, reason] = rows_.at(index.row());
        if (role == Qt::DisplayRole) return file;
        if (role == reasonRole || role == Qt::AccessibleDescriptionRole) return reason;
        return role == Qt::ToolTipRole ? theme::plainToolTip(file + '\n' + reason) : QVariant();
    }

private:
    std::vector<Row> rows_;
};

FindingList::FindingList(QWidget* parent) : QListView(parent), model_(new Model(this)) {
    setModel(model_);
    setItemDelegate(new FindingDelegate(this));
    setUniformItemSizes(true);
    setSelectionMode(ExtendedSelection);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void FindingList::setRows(std::vector<Row> rows) {
    model_->reset(std::move(rows));
}

void FindingList::keyPressEvent(QKeyEvent* event) {
    if (!event->matches(QKeySequence::Copy)) return QListView::keyPressEvent(event);
    QString text;
    for (const QModelIndex& index : selectionModel()->selectedIndexes())
        text += index.data().toString() + ": " + index.data(reasonRole).toString() + '\n';
    QGuiApplication::clipboard()->setText(text);
}

}  // namespace reelsmith
