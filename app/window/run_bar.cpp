#include "app/window/run_bar.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

#include "app/core/dialogs.h"
#include "app/core/launch/launcher.h"
#include "app/pages/job_script/job_script_dialog.h"
#include "app/window/run_locator.h"
#include "widgets/common/qt_text.h"
#include "widgets/run/run_summary.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

using theme::Glyph;

/// Highlights the one button that is the obvious next action.
void setPrimary(QToolButton* button, Glyph glyph, bool primary) {
    if (button->property("role") == (primary ? "primary" : "plain")) return;
    theme::setRole(button, primary ? "primary" : "plain");
    button->defaultAction()->setIcon(theme::icon(glyph, primary ? theme::onAccent : theme::text));
}

}  // namespace

RunBar::RunBar(Session* session, QWidget* parent)
    : QFrame(parent),
      session_(session),
      title_(theme::label({}, "title")),
      state_(theme::label({}, "idle")),
      locator_(new RunLocator(session->draft(), session->monitor(), session->navigator(), this)) {
    setProperty("role", "bar");
    auto* mark = new QLabel;
    theme::onChanged(mark, [mark] { mark->setPixmap(theme::icon(Glyph::Reel, theme::accent).pixmap(24)); });
    title_->setMinimumWidth(1);
    state_->setObjectName("barState");
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(24, 4, 10, 8);
    layout->addWidget(mark);
    layout->addSpacing(28);
    layout->addWidget(title_);
    layout->addSpacing(6);
    layout->addWidget(state_, 0, Qt::AlignVCenter);
    layout->addStretch();
    layout->addStrut(33);  // the same height with and without buttons
    addButtons();

    connect(session->navigator(), &Navigator::pageRequested, this, [this](Page page) {
        page_ = page;
        display();
    });
    connect(session->draft(), &ConfigDraft::changed, this, &RunBar::display);
    connect(session->monitor(), &RunMonitor::statusChanged, this, &RunBar::display);
    connect(session->launcher(), &Launcher::changed, this, &RunBar::display);
    connect(locator_, &RunLocator::changed, this, &RunBar::display);
    display();
}

void RunBar::addButtons() {
    auto* row = qobject_cast<QBoxLayout*>(layout());
    Launcher* launcher = session_->launcher();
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
        button->setIconSize({22, 16});  // wider than the icon, as spacing before the text
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        row->addWidget(button);
        return button;
    };
    locate_ = add("locate", tr("Locate…"), Glyph::Folder, {}, "", [this] { locator_->locate(); });
    start_ = add("start", tr("Start"), Glyph::Play, tr("Train these settings in a new run folder"), "F5",
                 [launcher] { launcher->startNewRun(); });
    pause_ = add("pause", tr("Pause"), Glyph::Pause, tr("Wait after this step, keeping the model in memory"),
                 "F6", [this] { send(Request::Pause); });
    continue_ = add("continue", tr("Continue"), Glyph::Play, tr("Go on with this run"), "F7",
                    [launcher] { launcher->continueRun(); });
    stop_ = add("stop", tr("Stop"), Glyph::Stop, tr("Save a checkpoint and end; the run can be continued"),
                "Shift+F5",
                [this, launcher] { launcher->isChecking() ? launcher->cancel() : send(Request::Stop); });
    row->addSpacing(14);
    save_ = add("saveNow", tr("Save now"), Glyph::Save, tr("Save a checkpoint after this step"), "F8",
                [this] { send(Request::Save); });
    sample_ = add("sampleNow", tr("Sample now"), Glyph::Film, tr("Render the previews after this step"), "F9",
                  [this] { send(Request::Sample); });
    row->addSpacing(14);
    export_ = add("export", tr("Export script"), Glyph::Script, tr("Write a script that runs these settings"),
                  "Ctrl+E", [this] { exportScript(); });
}

void RunBar::display() {
    const RunMonitor* monitor = session_->monitor();
    const ConfigDraft* draft = session_->draft();
    const bool checking = session_->launcher()->isChecking();
    const bool isOpen = !draft->file().empty();
    const RunFolder* folder = monitor->folder();

    const bool idle =
        isOpen && !monitor->isActive() && !checking && (folder == nullptr || monitor->isLoaded());
    const bool canContinue = session_->launcher()->canContinue();
    const bool showsContinue = canContinue || monitor->isPaused();

    title_->setText(!isOpen
                        ? "Reelsmith"
                        : pathToQt(folder != nullptr ? folder->root().filename() : draft->file().filename()));
    start_->defaultAction()->setText(folder != nullptr && idle ? tr("Start new run") : tr("Start"));
    start_->defaultAction()->setEnabled(idle);
    pause_->defaultAction()->setEnabled(!monitor->isPaused() && monitor->accepts(Request::Pause));
    continue_->defaultAction()->setEnabled(canContinue);
    stop_->defaultAction()->setEnabled(checking || monitor->accepts(Request::Stop));
    save_->defaultAction()->setEnabled(monitor->accepts(Request::Save));
    sample_->defaultAction()->setEnabled(monitor->accepts(Request::Sample));
    for (QToolButton* button : {start_, stop_, save_, sample_, export_}) button->setVisible(isOpen);
    pause_->setVisible(isOpen && !showsContinue);
    continue_->setVisible(showsContinue);
    const QStringList missing = locator_->missing();
    locate_->setVisible(!missing.isEmpty());
    locate_->defaultAction()->setEnabled(!missing.isEmpty() && !locator_->isBusy());
    locate_->defaultAction()->setToolTip(
        theme::plainToolTip(tr("Show the run where these have gone:\n%1").arg(missing.join('\n'))));
    setPrimary(locate_, Glyph::Folder, !missing.isEmpty());
    setPrimary(start_, Glyph::Play, idle && !canContinue && missing.isEmpty());
    setPrimary(continue_, Glyph::Play, showsContinue && missing.isEmpty());
    export_->defaultAction()->setEnabled(isOpen);
    state_->setVisible(monitor->isLoaded() && page_ != Page::Watch);  // the Watch page shows the state itself
    monitor->isLoaded() ? displayState(state_, monitor->status().state) : state_->clear();
}

void RunBar::send(Request request) {
    runOrShowError(this, tr("The request was not sent"), [&] { session_->monitor()->send(request); });
}

void RunBar::exportScript() {
    const auto config = session_->draft()->validConfig();
    if (!config) return;
    runOrShowError(this, tr("No script can be made"), [&] {
        auto* dialog = new JobScriptDialog(*config, this);
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        connect(dialog, &JobScriptDialog::saved, this, [this](const QString& file) {
            session_->navigator()->showMessage(tr("Saved %1").arg(file));
        });
        dialog->open();
    });
}

}  // namespace reelsmith
