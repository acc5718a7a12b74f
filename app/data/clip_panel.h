#pragma once

#include <QFrame>

#include "app/data/data_request.h"

class QLabel;
class QToolButton;

namespace reelsmith {

class Background;
class CaptionBox;
class CaptionHistory;
class ClipPlayer;

/// One clip as the model gets it, with the facts of its file and its caption.
class ClipPanel : public QFrame {
    Q_OBJECT
public:
    explicit ClipPanel(CaptionHistory* history, QWidget* parent = nullptr);

    /// Leaves it without a clip.
    void setDataset(std::shared_ptr<const OpenDataset> dataset);
    void setBook(std::shared_ptr<const CaptionBook> book);
    /// -1 for none.
    void setClip(int clip);

    int clip() const { return clip_; }
    /// Of what is playing.
    const Cut& cut() const { return cut_; }
    CaptionBox* captionBox() const { return caption_; }

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { showName(); }

private:
    void showName();
    void load();
    void findFile();

    std::shared_ptr<const OpenDataset> dataset_;
    std::shared_ptr<const CaptionBook> book_;
    int clip_ = -1;
    int64_t draw_ = 0;
    Cut cut_;
    bool isLoading_ = false;
    Background* loader_;
    Background* finder_;
    QLabel* name_;
    ClipPlayer* player_;
    QToolButton* redraw_;
    QLabel* given_;
    QLabel* source_;
    QLabel* controlsTitle_;
    QLabel* controls_;
    CaptionBox* caption_;
};

}  // namespace reelsmith
