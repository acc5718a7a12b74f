#pragma once

#include <QTimer>
#include <QWidget>

#include "app/core/config_draft.h"
#include "app/core/navigator.h"
#include "app/pages/data/clip_filter.h"

class QLabel;
class QProgressBar;
class QPushButton;
class QStackedWidget;

namespace reelsmith {

class AsyncTask;
class CaptionHistory;
class ClipBrowser;
class ClipPanel;
class EmptyState;
class PromptBrowser;

/// The draft's dataset: its clips, captions and excluded files, or its prompts.
class DataPage : public QWidget {
    Q_OBJECT
public:
    explicit DataPage(ConfigDraft* draft, Navigator* navigator, QWidget* parent = nullptr);
    ~DataPage() override;
    Q_DISABLE_COPY_MOVE(DataPage)

    /// No scan or write is running or pending.
    bool isIdle() const;

protected:
    void showEvent(QShowEvent* /*event*/) override { onDraftChanged(); }

private:
    struct Progress;

    QWidget* makeNotices();
    QWidget* makeScanning();
    QWidgetList makeSourceButtons();
    QWidget* makeFacets();
    void connectParts();
    void choose(bool list);

    void onDraftChanged();
    void scan();
    void scanIfNeeded();
    void scanClips();
    void readPrompts();
    void showProgress();
    void showNotice(const QString& title, const QString& hint);
    void showFailure(const QString& title, const QString& reason);
    void offerConversion();
    void showDataset(OpenDataset dataset, const std::vector<FacetList::Entry>& facets);
    void showCaptions(const std::shared_ptr<const CaptionStore>& captionStore);

    ConfigDraft* draft_;
    Navigator* navigator_;
    DataRequest request_;
    bool needsScan_ = true;
    std::string editedPath_;  // the dataset that the undo stack belongs to
    std::shared_ptr<const OpenDataset> dataset_;
    std::shared_ptr<Progress> progress_;
    QTimer progressTimer_;
    AsyncTask* scanTask_;
    AsyncTask* countTask_;
    CaptionHistory* history_;
    QLabel* banner_;
    QStackedWidget* states_;
    EmptyState* notice_;
    EmptyState* scanning_;
    QProgressBar* bar_;
    QPushButton* retry_ = nullptr;
    QPushButton* convert_ = nullptr;
    QLabel* title_;
    FacetList* facets_;
    ClipBrowser* browser_;
    ClipPanel* panel_;
    PromptBrowser* prompts_ = nullptr;  ///< created on first use
};

}  // namespace reelsmith
