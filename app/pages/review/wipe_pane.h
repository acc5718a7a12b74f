#pragma once

#include "app/pages/review/wipe_side.h"
#include "widgets/video/wipe_view.h"

namespace reelsmith {

/// One prompt at two steps, of one run or of two.
class WipePane : public ReviewPane {
    Q_OBJECT
public:
    explicit WipePane(const PlaybackClock* clock, QWidget* parent = nullptr);

    /// 0 is on the left.
    WipeSide* side(size_t index) const { return sides_.at(index); }
    void setCurrentPrompt(const PromptKey& prompt);
    /// From 0 at the left edge of the videos to 1 at the right.
    double divider() const;

    void setTable(const Table& table) override;
    std::vector<PreviewSource> sources() const override;
    QSize box() const override { return view_->decodeSize(); }
    void display(const QList<Video>& videos) override;
    PromptKey prompt() const override;
    int64_t step() const override;
    double zoom() const override { return view_->zoom(); }
    void zoomBy(double factor) override { view_->zoomBy(factor); }
    void fit() override { view_->fit(); }

private:
    QComboBox* prompts_;
    std::array<WipeSide*, 2> sides_;
    WipeView* view_;
    Table table_ = std::make_shared<PreviewTable>();
};

}  // namespace reelsmith
