#pragma once

#include <QFrame>

#include "app/core/async/async_task.h"
#include "app/pages/ship/checkpoint_list.h"

class QBoxLayout;
class QComboBox;
class QLabel;
class QLineEdit;
class QProgressBar;
class QPushButton;

namespace reelsmith {

/// A card that runs one slow task on the selected checkpoint, and shows the result.
class ShipCard : public QFrame {
    Q_OBJECT
public:
    /// Nullopt while no checkpoint is selected.
    void setCheckpoint(std::optional<SelectedCheckpoint> checkpoint);

    /// The task that quitting would abort, as "Exporting step 4…"; empty if there is none.
    QString runningTask() const { return isBusy() && cancellable_ ? activity_ : QString(); }

protected:
    /// The object names of the button, the status label and Cancel are NAME, NAMEOutcome and NAMECancel.
    ShipCard(const QString& name, const QString& title, const QString& action, bool cancellable);

    /// Called for a usable checkpoint, when no task is running.
    virtual void start(const SelectedCheckpoint& checkpoint) = 0;
    /// `isOtherRun`: the user's inputs were for another run, and should be reset.
    virtual void updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) = 0;
    /// Why an undamaged checkpoint cannot be used by this card; empty if it can.
    virtual QString disabledReason(const CheckpointInfo& /*facts*/) const { return {}; }

    /// As AsyncTask::run(), showing `activity` meanwhile and any failure after.
    template <typename Work, typename Done>
    void runTask(const QString& activity, Work work, Done done) {
        task_.run(
            std::move(work),
            [this, done = std::move(done)](auto&& result) {
                setStatus({});
                done(std::forward<decltype(result)>(result));
            },
            [this](const QString& reason) { setStatus(reason, "error"); });
        setStatus(activity_ = activity);
    }

    void setStatus(const QString& text, const char* role = "help");
    /// Adds `row` to the card, with the button at its end and the status label below.
    void addActionRow(QBoxLayout* row);
    /// A field for a new folder's path, and a button that chooses where it goes.
    QLineEdit* addFolderField(QBoxLayout* row, const char* name, const QString& purpose);
    /// The path in such a field, or empty after showing an error. A relative path starts from the run's
    /// parent.
    fs::path folderIn(const QLineEdit* field);
    static QComboBox* makeWeightsComboBox(const char* name);
    /// Enables the EMA weights if the checkpoint has them.
    static void updateWeightsComboBox(QComboBox* box, const SelectedCheckpoint& checkpoint, bool isOtherRun);
    void trigger();

    QBoxLayout* body() const { return body_; }
    void setTitle(const QString& title);
    QPushButton* button() const { return button_; }
    bool isBusy() const { return task_.isBusy(); }
    void cancel();

private:
    void refresh();

    QBoxLayout* header_;
    QBoxLayout* body_;
    QLabel* title_;
    QLabel* subject_;
    QPushButton* button_;
    QPushButton* cancel_;
    QProgressBar* progress_;
    QLabel* status_;
    bool cancellable_;
    QString activity_;
    std::optional<SelectedCheckpoint> checkpoint_;
    AsyncTask task_{AsyncTask::OnQuit::Wait};
};

}  // namespace reelsmith
