#pragma once

#include <QFrame>

#include "app/pages/data/data_request.h"

class QLabel;
class QToolButton;

namespace reelsmith {

class AsyncTask;
class CaptionEditor;
class CaptionHistory;
class ClipPlayer;

/// One clip as the model receives it, with its file's properties and its caption.
class ClipPanel : public QFrame {
    Q_OBJECT
public:
    explicit ClipPanel(CaptionHistory* history, QWidget* parent = nullptr);

    /// Clears the clip.
    void setDataset(std::shared_ptr<const OpenDataset> dataset);
    void setCaptions(std::shared_ptr<const CaptionStore> captionStore);
    /// -1 for none.
    void setClip(int clip);

    int clip() const { return clip_; }
    /// The view that is playing.
    const ClipView& view() const { return view_; }
    CaptionEditor* captionEditor() const { return caption_; }

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { showName(); }

private:
    void showName();
    void load();
    void findFile();

    std::shared_ptr<const OpenDataset> dataset_;
    std::shared_ptr<const CaptionStore> captionStore_;
    int clip_ = -1;
    int64_t draw_ = 0;
    ClipView view_;
    bool isLoading_ = false;
    AsyncTask* loadTask_;
    AsyncTask* fileTask_;
    QLabel* name_;
    ClipPlayer* player_;
    QToolButton* redraw_;
    QLabel* inputLabel_;
    QLabel* source_;
    QLabel* controlsTitle_;
    QLabel* controls_;
    CaptionEditor* caption_;
};

}  // namespace reelsmith
