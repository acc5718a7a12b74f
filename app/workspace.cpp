#include "app/workspace.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QSplitter>
#include <QToolButton>

#include "app/config_panel.h"
#include "app/dialogs.h"
#include "app/export_dialog.h"
#include "app/run_panel.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {
namespace {

using theme::Glyph;

/// The one button that is the obvious next thing to press stands out.
void emphasise(QToolButton* button, bool primary) {
    if (button->property("role") == (primary ? "primary" : "plain")) return;
    theme::setRole(button, primary ? "primary" : "plain");
    button->defaultAction()->setIcon(theme::icon(Glyph::Play, primary ? theme::window : theme::text));
}

}  // namespace

Workspace::Workspace(ConfigDraft* draft, RunMonitor* monitor, QWidget* parent)
    : QWidget(parent),
      draft_(draft),
      monitor_(monitor),
      configPanel_(new ConfigPanel(draft)),
      runPanel_(new RunPanel(monitor)),
      title_(theme::label({}, "title")) {
    auto* splitter = new QSplitter;
    splitter->setHandleWidth(4);
    splitter->addWidget(configPanel_);
    splitter->addWidget(runPanel_);
    splitter->setCollapsible(1, false);
    splitter->setStretchFactor(1, 1);
    splitter->setSizes({350, 1000});

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(makeBar());
    layout->addWidget(splitter, 1);

    connect(draft, &ConfigDraft::changed, this, [this] {
        check_.cancel();  // its verdict would be on another config
        display();
    });
    connect(monitor, &RunMonitor::statusChanged, this, &Workspace::display);
    connect(&check_, &ConfigCheck::activityChanged, this, &Workspace::display);
    connect(&check_, &ConfigCheck::finished, this, &Workspace::launch);
    display();
}

QWidget* Workspace::makeBar() {
    auto* bar = new QFrame;
    bar->setProperty("role", "bar");
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins(16, 6, 10, 10);
    auto* mark = new QLabel;
    mark->setPixmap(theme::icon(Glyph::Reel, theme::accent).pixmap(22, 22));
    title_->setMinimumWidth(1);
    layout->addWidget(mark);
    layout->addWidget(title_, 1);

    const auto add = [&](const char* name, const QString& text, Glyph glyph, const QString& tip,
                         const char* keys, auto work) {
        auto* action = new QAction(theme::icon(glyph), text, this);
        action->setToolTip(tip);
        action->setShortcut(QKeySequence(keys));
        action->setIconVisibleInMenu(false);
        connect(action, &QAction::triggered, this, work);
        addAction(action);
        auto* button = new QToolButton;
        button->setObjectName(name);
        button->setDefaultAction(action);
        button->setIconSize({22, 16});  // wider than the icon, to part it from the text
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        layout->addWidget(button);
        return button;
    };
    start_ = add("start", tr("Start"), Glyph::Play, tr("Train these settings in a new run folder"), "F5",
                 [this] { checkAndLaunch(true); });
    pause_ = add("pause", tr("Pause"), Glyph::Pause, tr("Wait after this step, keeping the model in memory"),
                 "F6", [this] { send(Request::Pause); });
    continue_ = add("continue", tr("Continue"), Glyph::Play, tr("Go on with this run"), "F7",
                    [this] { monitor_->isActive() ? send(Request::Continue) : checkAndLaunch(false); });
    stop_ = add("stop", tr("Stop"), Glyph::Stop, tr("Save a checkpoint and end; the run can be continued"),
                "Shift+F5", [this] {
                    if (!check_.isRunning()) return send(Request::Stop);
                    check_.cancel();
                    display();
                });
    layout->addSpacing(14);
    save_ = add("saveNow", tr("Save now"), Glyph::Save, tr("Save a checkpoint after this step"), "F8",
                [this] { send(Request::Save); });
    sample_ = add("sampleNow", tr("Sample now"), Glyph::Film, tr("Render the previews after this step"), "F9",
                  [this] { send(Request::Sample); });
    layout->addSpacing(14);
    add("export", tr("Export script"), Glyph::Script, tr("Write a script that runs these settings"), "Ctrl+E",
        [this] { exportScript(); });
    return bar;
}

void Workspace::display() {
    const RunFolder* folder = monitor_->folder();
    const RunStatus& status = monitor_->status();
    const auto& config = draft_->parsed().config;
    const int64_t planned = config ? config->span("train.steps").plainSteps() : 0;
    const bool idle = !monitor_->isActive() && !check_.isRunning();
    const bool paused = monitor_->isActive() && status.state == RunState::Paused;
    const bool canGoOn =
        idle && folder != nullptr && (status.state != RunState::Finished || planned > status.step);

    title_->setText(pathToQt(folder != nullptr ? folder->root().filename() : draft_->file().filename()));
    start_->defaultAction()->setText(folder != nullptr && idle ? tr("Start new run") : tr("Start"));
    start_->defaultAction()->setEnabled(idle);
    pause_->defaultAction()->setEnabled(!paused && monitor_->accepts(Request::Pause));
    continue_->defaultAction()->setEnabled(canGoOn || (paused && monitor_->accepts(Request::Continue)));
    stop_->defaultAction()->setEnabled(check_.isRunning() || monitor_->accepts(Request::Stop));
    save_->defaultAction()->setEnabled(monitor_->accepts(Request::Save));
    sample_->defaultAction()->setEnabled(monitor_->accepts(Request::Sample));
    pause_->setVisible(!paused && !canGoOn);
    continue_->setVisible(paused || canGoOn);
    emphasise(start_, idle && !canGoOn);
    emphasise(continue_, paused || canGoOn);
    runPanel_->display(check_.isRunning() ? std::optional(check_.activity()) : std::nullopt, planned);
}

std::optional<Config> Workspace::validConfig() {
    draft_->setText(draft_->text());  // the files that it names may have changed since the last look
    if (draft_->problems().empty()) return draft_->parsed().config;
    configPanel_->revealFirstProblem();
    Q_EMIT notice(tr("The settings need attention first."));
    return std::nullopt;
}

void Workspace::checkAndLaunch(bool newRun) {
    const auto config = validConfig();
    if (!config) return;
    attempt(this, tr("The run was not started"), [&] {
        const auto& [checked, folder] =
            checked_.emplace(*config, newRun ? newRunFolder(*config) : *monitor_->folder());
        check_.start(checked, folder);
    });
    display();
}

void Workspace::launch(const std::vector<Problem>& problems) {
    if (!problems.empty()) {
        draft_->reportProblems(problems);
        configPanel_->revealFirstProblem();
        Q_EMIT notice(tr("The settings need attention first."));
    } else if (checked_) {
        const auto& [config, folder] = *checked_;
        attempt(this, tr("The run was not started"), [&] { monitor_->launch(config, folder); });
    }
    display();
}

void Workspace::send(Request request) {
    attempt(this, tr("The request was not sent"), [&] { monitor_->send(request); });
}

void Workspace::exportScript() {
    const auto config = validConfig();
    if (!config) return;
    attempt(this, tr("No script can be made"), [&] {
        auto* dialog = new ExportDialog(*config, this);
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        connect(dialog, &ExportDialog::saved, this,
                [this](const QString& file) { Q_EMIT notice(tr("Saved %1").arg(file)); });
        dialog->open();
    });
}

}  // namespace reelsmith
