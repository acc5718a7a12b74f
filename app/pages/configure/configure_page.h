#pragma once

#include <QStackedWidget>

#include "app/core/config_draft.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QLabel;

namespace reelsmith {

class FormPanel;
class SchedulePanel;
class YamlView;

/// Edits the draft as a form and as YAML, kept in sync, and shows its problems and schedules.
class ConfigurePage : public QStackedWidget {
    Q_OBJECT
public:
    explicit ConfigurePage(ConfigDraft* draft, const RunMonitor* monitor, const Machine* machine,
                           Navigator* navigator, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    /// Routes Undo and Redo from any editor to the draft's undo stack.
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QWidget* makeYamlCard();
    void display();
    void displayProblems();
    void revealFirstProblem();
    void onFocusChanged(QWidget* focused);
    void onYamlCursorMoved();
    void highlightFocusedSetting();

    ConfigDraft* draft_;
    FormPanel* form_;
    YamlView* yaml_;
    SchedulePanel* schedules_;
    QLabel* statusLabel_;
    QLabel* banner_;
    std::string focusedKey_;  ///< of the field that has the focus
    int cursorLine_ = 0;
};

}  // namespace reelsmith
