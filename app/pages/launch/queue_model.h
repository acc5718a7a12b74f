#pragma once

#include <QAbstractTableModel>
#include <QStyledItemDelegate>

#include "trainer/jobs/queue/report.h"

namespace reelsmith {

class QueueModel : public QAbstractTableModel {
    Q_OBJECT
public:
    enum Column : uint8_t { Number, Name, State, Progress, Devices, Note, Columns };
    /// For the Progress column: the fraction done, or invalid before the run has started.
    static constexpr int progressRole = Qt::UserRole;

    using QAbstractTableModel::QAbstractTableModel;

    /// Selections stay with their entries.
    void display(const std::vector<QueueReport::Row>& rows);
    const QueueReport::Row& at(int row) const { return rows_.at(row); }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<QueueReport::Row> rows_;
};

/// Draws a bar under the text of the Progress column.
class ProgressDelegate : public QStyledItemDelegate {
    Q_OBJECT
public:
    using QStyledItemDelegate::QStyledItemDelegate;
    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;
};

}  // namespace reelsmith
