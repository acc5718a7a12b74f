#include "widgets/data/facet_list.h"

#include <QPainter>
#include <QStyledItemDelegate>

#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

enum Role : uint16_t { IdRole = Qt::UserRole, CountRole, ErrorRole, FractionRole };

class FacetDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
        return {100, index.data(FractionRole).toDouble() > 0 || !index.data(IdRole).isValid() ? 34 : 28};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        if (index.data(IdRole).isValid()) {
            paintFacet(*painter, option, index);
        } else {
            QFont font = option.font;
            font.setPixelSize(11);
            font.setBold(true);
            painter->setFont(font);
            painter->setPen(theme::accent());
            painter->drawText(option.rect.adjusted(8, 0, 0, -4), Qt::AlignBottom,
                              index.data().toString().toUpper());
        }
        painter->restore();
    }

private:
    static void paintFacet(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index) {
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        if (selected || option.state.testFlag(QStyle::State_MouseOver)) {
            painter.setPen(theme::accent(option.state.testFlag(QStyle::State_HasFocus) ? 160 : 0));
            painter.setBrush(selected ? theme::accent(40) : theme::raised());
            painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
        }
        const int64_t count = index.data(CountRole).toLongLong();
        const QString number = toQt(formatCount(count));
        QRect line = option.rect.adjusted(8, 0, -8, 0);
        line.setHeight(28);
        painter.setPen(count > 0 && index.data(ErrorRole).toBool() ? theme::danger() : theme::muted());
        painter.drawText(line, Qt::AlignVCenter | Qt::AlignRight, number);
        painter.setPen(count > 0 ? theme::text() : theme::muted());
        const int available = line.width() - option.fontMetrics.horizontalAdvance(number) - 6;
        painter.drawText(line, Qt::AlignVCenter,
                         option.fontMetrics.elidedText(index.data().toString(), Qt::ElideRight, available));
        if (const double fraction = index.data(FractionRole).toDouble(); fraction > 0) {
            QRectF bar(line.left(), line.bottom() - 2, line.width(), 3);
            painter.fillRect(bar, theme::line());
            bar.setWidth(std::max(2.0, fraction * bar.width()));
            painter.fillRect(bar, theme::blue());
        }
    }
};

}  // namespace

FacetList::FacetList(QWidget* parent) : QListWidget(parent) {
    setItemDelegate(new FacetDelegate(this));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    viewport()->setAttribute(Qt::WA_Hover);
}

void FacetList::setEntries(const std::vector<Entry>& entries) {
    const QSignalBlocker blocker(this);
    const std::optional<int> before = currentItem() == nullptr ? std::nullopt : std::optional(currentId());
    while (count() > std::ssize(entries)) delete takeItem(count() - 1);
    for (int row = 0; const Entry& entry : entries) {
        QListWidgetItem* line = row < count() ? item(row) : new QListWidgetItem(this);
        line->setText(entry.title);
        line->setToolTip(theme::plainToolTip(entry.tip));
        line->setFlags(entry.id ? Qt::ItemIsEnabled | Qt::ItemIsSelectable : Qt::NoItemFlags);
        line->setData(IdRole, entry.id ? QVariant(*entry.id) : QVariant());
        line->setData(CountRole, qlonglong{entry.count});
        line->setData(ErrorRole, entry.isError);
        line->setData(FractionRole, entry.fraction);
        line->setData(Qt::AccessibleDescriptionRole, entry.id ? QString::number(entry.count) : QString());
        ++row;
    }
    QListWidgetItem* kept = before ? itemOf(*before) : nullptr;
    setCurrentItem(kept != nullptr ? kept : item(0));
}

QListWidgetItem* FacetList::itemOf(int id) const {
    for (int row = 0; row < count(); ++row) {
        if (item(row)->data(IdRole) == QVariant(id)) return item(row);
    }
    return nullptr;
}

int FacetList::currentId() const {
    return currentItem() == nullptr ? 0 : currentItem()->data(IdRole).toInt();
}

void FacetList::setCurrentId(int id) {
    if (QListWidgetItem* line = itemOf(id)) setCurrentItem(line);
}

int64_t FacetList::countOf(int id) const {
    const QListWidgetItem* line = itemOf(id);
    return line == nullptr ? 0 : line->data(CountRole).toLongLong();
}

}  // namespace reelsmith
