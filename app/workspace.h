#pragma once

#include <QWidget>

#include "app/config_check.h"
#include "app/config_draft.h"
#include "app/run_monitor.h"

class QLabel;
class QToolButton;

namespace reelsmith {

class ConfigPanel;
class RunPanel;

/// The page on which a config is edited and its run started, steered and watched. Its actions() are those
/// of the Run menu.
class Workspace : public QWidget {
    Q_OBJECT
public:
    Workspace(ConfigDraft* draft, RunMonitor* monitor, QWidget* parent = nullptr);

Q_SIGNALS:
    void notice(const QString& text);

private:
    QWidget* makeBar();
    void display();

    /// The draft's config, or nothing after pointing at what is wrong with it.
    std::optional<Config> validConfig();
    void checkAndLaunch(bool newRun);
    void launch(const std::vector<Problem>& problems);
    void send(Request request);
    void exportScript();

    ConfigDraft* draft_;
    RunMonitor* monitor_;
    ConfigCheck check_;
    std::optional<std::pair<Config, RunFolder>> checked_;
    ConfigPanel* configPanel_;
    RunPanel* runPanel_;
    QLabel* title_;
    QToolButton* start_ = nullptr;
    QToolButton* pause_ = nullptr;
    QToolButton* continue_ = nullptr;
    QToolButton* stop_ = nullptr;
    QToolButton* save_ = nullptr;
    QToolButton* sample_ = nullptr;
};

}  // namespace reelsmith
