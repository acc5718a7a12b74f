#pragma once

#include "app/pages/data/captions/bulk_edit_bar.h"
#include "app/pages/data/clip_filter.h"

class QStackedWidget;

namespace reelsmith {

class ClipGrid;
class ClipModel;
class EmptyState;
class Thumbnails;

/// Lists the clips or findings of one facet, with search and bulk edits.
class ClipBrowser : public QFrame {
    Q_OBJECT
public:
    explicit ClipBrowser(CaptionHistory* history, QWidget* parent = nullptr);

    /// Restores the current clip, if it still exists.
    void setDataset(std::shared_ptr<const OpenDataset> dataset, int facet);
    /// Does not filter again, so that a clip does not vanish as it is captioned.
    void setCaptions(std::shared_ptr<const CaptionStore> captionStore);
    void setFacet(int facet);
    void goToNext();

Q_SIGNALS:
    /// -1 for none.
    void currentClipChanged(int clip);
    void editRequested();
    void notice(const QString& text);

protected:
    void hideEvent(QHideEvent* event) override;

private:
    QBoxLayout* makeHeader(CaptionHistory* history);
    QPushButton* makeBulkButton(const char* name, const QString& title, BulkEditBar::Mode mode);
    void closeBulkBar();
    void filter();
    void display(Matches matches);
    void showCounts();
    std::vector<int32_t> clipsIn(BulkEditBar::Scope scope) const;

    std::shared_ptr<const OpenDataset> dataset_;
    std::shared_ptr<const CaptionStore> captionStore_;
    int facet_ = AllClips;
    std::string lastPath_;  // of the clip last chosen
    int64_t clipCount_ = 0;
    int lastClip_ = -1;
    AsyncTask* filterTask_;
    Thumbnails* thumbnails_;
    ClipModel* model_;
    QLineEdit* search_;
    QList<QPushButton*> bulkButtons_;
    QWidgetList captionTools_;
    BulkEditBar* bulk_;
    QStackedWidget* views_;
    ClipGrid* grid_;
    FindingList* findings_;
    EmptyState* emptyState_;
    QLabel* counts_;
};

}  // namespace reelsmith
