#pragma once

#include <QFrame>

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "app/pages/review/grid_pane.h"
#include "app/pages/review/video_saver.h"

class QBoxLayout;
class QLabel;
class QPushButton;
class QStackedWidget;
class QTabBar;

namespace reelsmith {

class TransportBar;

/// The Review page's content for a run with previews: the grid or the wipe, the transport bar and the
/// actions. It holds no video while hidden.
class ReviewBoard : public QFrame {
    Q_OBJECT
public:
    explicit ReviewBoard(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);

    /// Clears the previous run's selection.
    void reset();
    void setTable(const ReviewPane::Table& table);
    /// Switches to the grid and selects that step.
    void showStep(int64_t step);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QBoxLayout* makeHeader();
    void makeActions();
    ReviewPane* pane() const;
    void switchPane();
    void wipeSelection(size_t side);
    void refresh();
    void displayVideos();
    void updateActions();

    const RunMonitor* monitor_;
    Navigator* navigator_;
    PlaybackClock* clock_;
    VideoCache* cache_;
    VideoSaver* saver_;
    GridPane* grid_;
    WipePane* wipe_;
    QTabBar* tabs_;
    QLabel* hint_;
    QPushButton* ship_;
    QPushButton* save_;
    QStackedWidget* panes_;
    TransportBar* transport_;
    QAction* saveVideo_ = nullptr;
    QAction* saveRow_ = nullptr;
    QAction* saveWipe_ = nullptr;
    ReviewPane::Table table_ = std::make_shared<PreviewTable>();
    int64_t lastWipeStep_ = -1;  ///< the grid's step when it was last copied to the wipe
    bool shown_ = false;
};

}  // namespace reelsmith
