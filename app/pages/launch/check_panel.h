#pragma once

#include <QFrame>
#include <QTimer>

#include "app/core/config_draft.h"
#include "app/core/launch/config_check.h"
#include "app/core/launch/launcher.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QLabel;
class QScrollArea;
class QToolButton;

namespace reelsmith {

class GpuSelector;

/// The report of `reelsmith check` for the draft, to continue the open run or else as a new one. While
/// visible, it checks again whenever the config changes.
class CheckPanel : public QFrame {
    Q_OBJECT
public:
    explicit CheckPanel(ConfigDraft* draft, const RunMonitor* monitor, const Machine* machine,
                        const Launcher* launcher, Navigator* navigator, QWidget* parent = nullptr);

    /// The problems that the engine found in the current draft, beyond the draft's own.
    std::vector<Problem> problems() const;
    /// Why the open run cannot be continued with the draft; empty if it can.
    const QString& continueError() const { return continueError_; }

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    /// The identities of the devices that the draft would claim.
    TextList devices() const;
    /// Who holds one of them, if anyone.
    std::optional<DeviceHolder> findOccupant() const;
    /// Whether the queue is about to give one of them to a run.
    bool isReservedByQueue() const;
    fs::path runToContinue() const;

    void onDraftChanged();
    void start();
    void onCheckFinished(CheckReport report);
    void onQueueChanged();
    void showGpuBusy();
    void estimate(const Config& config, const std::optional<RunFolder>& run);
    void showDownloadPrompt(const Download& download);
    void displayFailure(const QString& reason);
    void checkAgain();
    void display(const CheckReport& report);
    void displayVerdict(const QString& verdict, const char* role);
    void displayBody(QWidget* body);
    void apply(const SuggestedSettings& proposal);
    void showProblem(const Problem& problem);

    ConfigDraft* draft_;
    const Machine* machine_;
    const Launcher* launcher_;
    Navigator* navigator_;
    QLabel* verdict_;
    QLabel* activity_;
    GpuSelector* gpus_;
    QToolButton* refresh_;
    QScrollArea* body_;
    ConfigCheck check_;
    QTimer debounceTimer_;
    std::string checkedYaml_;  ///< the config that is being checked, or that `report_` is of
    fs::path run_;             ///< that `checkedYaml_` would continue, or empty
    std::optional<CheckReport> report_;
    QString continueError_;
    std::string downloadApproved_;  ///< the config whose models the user has agreed to download
    bool isDeferred_ = false;
    bool isForced_ = false;
};

}  // namespace reelsmith
