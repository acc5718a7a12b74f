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

/// A card that does one slow thing with the chosen checkpoint, and says how that went.
class ShipCard : public QFrame {
    Q_OBJECT
public:
    /// Nothing while no checkpoint is chosen.
    void choose(std::optional<SelectedCheckpoint> chosen);

    /// What is under way and would be lost by quitting, as "Exporting step 4…"; or nothing.
    QString runningTask() const { return isBusy() && cancellable_ ? activity_ : QString(); }

protected:
    /// The button, the outcome and Cancel are called `name`, `name`Outcome and `name`Cancel.
    ShipCard(const QString& name, const QString& title, const QString& action, bool cancellable);

    /// Called for a usable checkpoint, when nothing is under way.
    virtual void start(const SelectedCheckpoint& chosen) = 0;
    /// `isOtherRun` if what was entered for the last checkpoint does not suit this one.
    virtual void updateControls(const SelectedCheckpoint& chosen, bool isOtherRun) = 0;
    /// Why a sound checkpoint will not do, or nothing.
    virtual QString disabledReason(const CheckpointInfo& /*facts*/) const { return {}; }

    /// As AsyncTask::run(), showing `activity` meanwhile and any failure after.
    template <typename Work, typename Done>
    void runTask(const QString& activity, Work work, Done done) {
        work_.run(
            std::move(work),
            [this, done = std::move(done)](auto&& result) {
                setStatus({});
                done(std::forward<decltype(result)>(result));
            },
            [this](const QString& reason) { setStatus(reason, "error"); });
        setStatus(activity_ = activity);
    }

    void setStatus(const QString& text, const char* role = "help");
    /// Adds `row` to the card with the button at its end, and the outcome below.
    void addActionRow(QBoxLayout* row);
    /// A field for a new folder's path, and a button that chooses where it goes.
    QLineEdit* addFolderField(QBoxLayout* row, const char* name, const QString& purpose);
    /// What is in such a field, or nothing after saying that it is empty. A relative path starts beside the
    /// run.
    fs::path folderIn(const QLineEdit* field);
    static QComboBox* makeWeightsComboBox(const char* name);
    /// Offers the average where there is one.
    static void updateWeightsComboBox(QComboBox* box, const SelectedCheckpoint& chosen, bool isOtherRun);
    void trigger();

    QBoxLayout* body() const { return body_; }
    QBoxLayout* header() const { return header_; }
    QPushButton* button() const { return button_; }
    bool isBusy() const { return work_.isBusy(); }
    void cancel();

private:
    void refresh();

    QBoxLayout* header_;
    QBoxLayout* body_;
    QLabel* subject_;
    QPushButton* button_;
    QPushButton* cancel_;
    QProgressBar* progress_;
    QLabel* outcome_;
    bool cancellable_;
    QString activity_;
    std::optional<SelectedCheckpoint> chosen_;
    AsyncTask work_{AsyncTask::OnQuit::Wait};
};

}  // namespace reelsmith
