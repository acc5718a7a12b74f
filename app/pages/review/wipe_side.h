#pragma once

#include "app/pages/review/review_pane.h"

class QComboBox;

namespace reelsmith {

/// Chooses the run and the step for one side of the wipe.
class WipeSide : public QWidget {
    Q_OBJECT
public:
    /// `letter` is A or B. The combo boxes are named runA, stepA and so on.
    explicit WipeSide(const QString& letter, QWidget* parent = nullptr);

    /// Goes back to the watched run, which is at `watched`, and offers the recent ones.
    void reset(const fs::path& watched);
    void setWatchedTable(const ReviewPane::Table& table);
    /// Selects a step of the watched run.
    void select(int64_t step);

    bool isWatchedRun() const { return other_.empty(); }
    /// Negative if the run has no previews.
    int64_t step() const;
    PreviewSource source(const PromptKey& prompt) const;
    /// "Step 400", after the run's name if it is not the watched one.
    QString title() const;

Q_SIGNALS:
    void changed();

protected:
    void showEvent(QShowEvent* event) override;

private:
    int addRun(const fs::path& folder);
    void chooseRun(int index);
    void readOther();
    void listSteps();
    const PreviewTable& table() const { return isWatchedRun() ? *watchedTable_ : otherTable_; }

    QComboBox* runs_;
    QComboBox* steps_;
    AsyncTask* readTask_;
    ReviewPane::Table watchedTable_ = std::make_shared<PreviewTable>();
    fs::path other_;
    PreviewTable otherTable_;
    QString otherError_;
    int64_t chosenStep_ = INT64_MAX;
};

}  // namespace reelsmith
