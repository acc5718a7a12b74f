#include "app/pages/launch/queue_model.h"

#include <QPainter>

#include <array>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

struct StateStyle {
    const char* title;
    theme::Glyph glyph;
    theme::Color color;
};

/// In the order of EntryState.
constexpr std::array<StateStyle, 5> stateStyles{{{"Waiting", theme::Glyph::Clock, theme::muted},
                                                 {"Running", theme::Glyph::Play, theme::accent},
                                                 {"Finished", theme::Glyph::Check, theme::green},
                                                 {"Stopped", theme::Glyph::Stop, theme::blue},
                                                 {"Failed", theme::Glyph::Warning, theme::danger}}};

const StateStyle& styleOf(const QueueReport::Row& row) {
    return stateStyles.at(static_cast<size_t>(row.entry.state));
}

int64_t idOf(const QueueReport::Row& row) {
    return row.entry.id;
}

QString textOf(const QueueReport::Row& row, int column) {
    QStringList devices;
    switch (column) {
        case QueueModel::Number: return QString::number(row.entry.id);
        case QueueModel::Name: return toQt(row.entry.name);
        case QueueModel::State: return QueueModel::tr(styleOf(row).title);
        case QueueModel::Progress:
            return row.status ? QString("%L1 / %L2").arg(row.status->step).arg(row.status->totalSteps) : "";
        case QueueModel::Devices:
            for (const std::string& name : row.entry.devices.names) devices << toQt(name);
            return devices.join(", ").replace(", cuda:", ", ");
        default: return toQt(row.note);
    }
}

}  // namespace

void QueueModel::display(const std::vector<QueueReport::Row>& rows) {
    for (int at = rowCount() - 1; at >= 0; --at) {
        if (std::ranges::count(rows, idOf(rows_[at]), idOf) > 0) continue;
        beginRemoveRows({}, at, at);
        rows_.erase(rows_.begin() + at);
        endRemoveRows();
    }
    for (int at = 0; at < std::ssize(rows); ++at) {
        const auto from = static_cast<int>(std::ranges::find(rows_, idOf(rows[at]), idOf) - rows_.begin());
        if (from == rowCount()) {
            beginInsertRows({}, at, at);
            rows_.insert(rows_.begin() + at, rows[at]);
            endInsertRows();
        } else if (from != at) {
            beginMoveRows({}, from, from, {}, at);
            std::rotate(rows_.begin() + at, rows_.begin() + from, rows_.begin() + from + 1);
            endMoveRows();
        }
    }
    rows_ = rows;
    if (!rows.empty()) Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, Columns - 1));
}

int QueueModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int QueueModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : Columns;
}

QVariant QueueModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const QueueReport::Row& row = at(index.row());
    const int column = index.column();
    if (role == Qt::DisplayRole) return textOf(row, column).simplified();
    if (role == Qt::ToolTipRole)
        return theme::plainToolTip(column == Name ? pathToQt(row.entry.folder) : textOf(row, column));
    if (role == Qt::DecorationRole && column == State)
        return theme::icon(styleOf(row).glyph, styleOf(row).color);
    if (role == Qt::ForegroundRole && column == State) return styleOf(row).color();
    if (role == Qt::ForegroundRole && column != Name) return theme::muted();
    if (role == progressRole && row.status && row.status->totalSteps > 0)
        return std::clamp(static_cast<double>(row.status->step) / static_cast<double>(row.status->totalSteps),
                          0.0, 1.0);
    return {};
}

QVariant QueueModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return QStringList{"#", tr("Run"), tr("State"), tr("Steps"), tr("Devices"), tr("Note")}.value(section);
}

void ProgressDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                             const QModelIndex& index) const {
    QStyledItemDelegate::paint(painter, option, index);
    const QVariant fraction = index.data(QueueModel::progressRole);
    if (!fraction.isValid()) return;
    QRectF bar(option.rect.left() + 11, option.rect.bottom() - 3, option.rect.width() - 20, 3);
    painter->fillRect(bar, theme::line());
    bar.setWidth(bar.width() * fraction.toDouble());
    painter->fillRect(bar, index.siblingAtColumn(QueueModel::State).data(Qt::ForegroundRole).value<QColor>());
}

}  // namespace reelsmith
