#pragma once

#include <QTreeWidget>

#include "app/pages/ship/checkpoint_list.h"

namespace reelsmith {

/// A row for each checkpoint, of which one is selected.
class CheckpointTable : public QTreeWidget {
    Q_OBJECT
public:
    enum Column : uint8_t { Step, Loss, Size, Saved, Note };

    explicit CheckpointTable(QWidget* parent = nullptr);

    /// Keeps the selected step if it still exists, or else selects the best or newest undamaged one.
    void display(std::vector<CheckpointInfo> checkpoints);
    /// False if there is no such row.
    bool select(int64_t step);
    /// Null if the table is empty.
    const CheckpointInfo* selected() const;

Q_SIGNALS:
    void currentCheckpointChanged();

private:
    void fill();

    std::vector<CheckpointInfo> checkpoints_;
};

}  // namespace reelsmith
