#pragma once

#include <QFrame>
#include <QPointer>

#include "app/core/launch/queue_monitor.h"
#include "app/core/navigator.h"
#include "widgets/theme/glyphs.h"

class QBoxLayout;
class QLabel;
class QPushButton;
class QTreeView;

namespace reelsmith {

class QueueModel;

/// The queue as a table, with actions for its entries.
class QueuePanel : public QFrame {
    Q_OBJECT
public:
    explicit QueuePanel(QueueMonitor* queue, Navigator* navigator, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    using Row = QueueReport::Row;
    using Applies = std::function<bool(const Row&)>;

    void makeTable();
    void addCommands(QBoxLayout* bar);
    /// `work` is for the selected rows that it `applies` to.
    QAction* addCommand(QBoxLayout* bar, const char* name, theme::Glyph glyph, const QString& title,
                        const QKeySequence& keys, const Applies& applies,
                        const std::function<void(const std::vector<Row>&)>& work);
    void editEach(const std::vector<Row>& rows, void (Queue::*edit)(int64_t));
    void moveEntry(int64_t id, int by);
    std::vector<Row> selected(const Applies& applies) const;
    void display();
    void displaySelection();

    Navigator* navigator_;
    QPointer<QueueMonitor> queue_;  ///< may be destroyed before this panel
    QueueModel* model_;
    QTreeView* table_;
    QWidget* empty_;
    QLabel* summary_;
    QLabel* errorLabel_;
    QPushButton* pause_;
    std::vector<std::pair<QAction*, Applies>> commands_;
    QAction* clear_ = nullptr;
};

}  // namespace reelsmith
