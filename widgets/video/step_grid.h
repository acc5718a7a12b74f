#pragma once

#include <QAbstractScrollArea>

#include "widgets/video/playback_clock.h"

namespace reelsmith {

/// Videos in rows of prompts and columns of steps, with fixed headers. It holds only the visible videos, and
/// requests them with viewChanged(). A cell is a point: (column, row).
class StepGrid : public QAbstractScrollArea {
    Q_OBJECT
public:
    explicit StepGrid(const PlaybackClock* clock, QWidget* parent = nullptr);

    /// `videoSize` is that of a typical video. A view that is at the newest step follows new ones.
    void setHeaders(const QStringList& prompts, const std::vector<int64_t>& steps, QSize videoSize);
    /// These get a mark. Ascending.
    void setCheckpoints(const std::vector<int64_t>& steps);
    const QStringList& prompts() const { return prompts_; }
    const std::vector<int64_t>& steps() const { return steps_; }

    /// The columns and rows that are at least partly in view.
    QRect cellsInView() const;
    QSize cellPixels() const { return cell_ * devicePixelRatio(); }
    /// In the viewport.
    QRect videoRect(QPoint cell) const;
    void setVideos(QHash<QPoint, Video> videos);
    const QHash<QPoint, Video>& videos() const { return videos_; }

    QPoint selected() const { return selected_; }
    /// Clamps to the nearest existing cell.
    void select(QPoint cell);
    void reveal(QPoint cell);

    double zoom() const { return static_cast<double>(cell_.width()) / videoSize_.width(); }
    void zoomBy(double factor);
    /// Sizes the cells to the viewport, which is the default.
    void fit();

Q_SIGNALS:
    void viewChanged();
    void selectionChanged();
    /// By a double click or Enter, on the selected cell.
    void activated();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    static constexpr int gap = 6;
    static constexpr int stepHeight = 26;
    static constexpr int promptWidth = 164;

    /// The viewport without the headers.
    QRect body() const;
    QSize pitch() const { return cell_ + QSize(gap, gap); }
    QRect allCells() const;
    /// Over a header, the cell that lies under it.
    QPoint cellAt(QPoint point) const;
    int fittingWidth() const;
    void updateLayout();
    void resizeCells(int width);
    QString tipAt(QPoint point) const;
    void paintCells(QPainter& painter) const;
    void paintSteps(QPainter& painter) const;
    void paintPrompts(QPainter& painter) const;

    const PlaybackClock* clock_;
    QStringList prompts_;
    std::vector<int64_t> steps_;
    std::vector<int64_t> checkpoints_;
    QHash<QPoint, Video> videos_;
    QSize videoSize_{1, 1};
    QSize cell_{1, 1};
    int chosenWidth_ = 0;  ///< 0 to fit
    QPoint selected_;
};

}  // namespace reelsmith
