#pragma once

#include "app/pages/review/review_pane.h"
#include "widgets/video/step_grid.h"

namespace reelsmith {

/// Every prompt at every step.
class GridPane : public ReviewPane {
    Q_OBJECT
public:
    explicit GridPane(const PlaybackClock* clock, QWidget* parent = nullptr);

    StepGrid* grid() const { return grid_; }
    /// Selects the nearest existing cell, and scrolls to it.
    void select(const PromptKey& prompt, int64_t step);

    void setTable(const Table& table) override;
    std::vector<PreviewSource> sources() const override;
    QSize box() const override { return grid_->cellPixels(); }
    void display(const QList<Video>& videos) override;
    PromptKey prompt() const override;
    int64_t step() const override;
    double zoom() const override { return grid_->zoom(); }
    void zoomBy(double factor) override { grid_->zoomBy(factor); }
    void fit() override { grid_->fit(); }

private:
    QList<QPoint> cells() const;

    StepGrid* grid_;
    Table table_ = std::make_shared<PreviewTable>();
};

}  // namespace reelsmith
