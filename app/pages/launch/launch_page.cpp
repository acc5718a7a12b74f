#include "app/pages/launch/launch_page.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "app/pages/launch/check_panel.h"
#include "app/pages/launch/device_panel.h"
#include "app/pages/launch/queue_panel.h"
#include "app/pages/launch/sweep_dialog.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

LaunchPage::LaunchPage(ConfigDraft* draft, const RunMonitor* monitor, Machine* machine, Launcher* launcher,
                       Navigator* navigator, QWidget* parent)
    : QWidget(parent),
      draft_(draft),
      monitor_(monitor),
      machine_(machine),
      launcher_(launcher),
      navigator_(navigator),
      check_(new CheckPanel(draft, monitor, machine, launcher, navigator)),
      start_(theme::button("startNow", QString(), "primary")),
      continue_(theme::button("queueToContinue", tr("Queue to continue"))),
      queue_(theme::button("addToQueue", QString())),
      sweep_(theme::button("sweep", tr("Queue a sweep…"))) {
    start_->setIcon(theme::icon(theme::Glyph::Play, theme::onAccent));
    continue_->setIcon(theme::icon(theme::Glyph::Clock));
    queue_->setIcon(theme::icon(theme::Glyph::Plus));
    sweep_->setIcon(theme::icon(theme::Glyph::Sliders));
    start_->setToolTip(tr("Train these settings in a new run folder, and watch"));
    continue_->setToolTip(
        tr("Go on from this run's last checkpoint once the devices are free. The run must have ended, and "
           "have work left."));
    queue_->setToolTip(
        tr("Train these settings from step 0, in a new run folder, once the devices are free"));
    sweep_->setToolTip(tr("Queue a new run for each of several values of one setting"));
    auto* buttons = new QHBoxLayout;
    for (QPushButton* button : {start_, continue_, queue_, sweep_}) {
        button->setIconSize({22, 16});  // wider than the icon, as spacing before the text
        buttons->addWidget(button);
    }
    buttons->addStretch();

    auto* right = new QWidget;
    auto* column = new QVBoxLayout(right);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(theme::gap);
    column->addWidget(new DevicePanel(draft, machine, launcher->queue(), navigator, buttons));
    column->addWidget(new QueuePanel(launcher->queue(), navigator), 1);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);
    layout->addWidget(preferences::splitter("launch", Qt::Horizontal, {check_, right}, {2, 3}));

    connect(start_, &QPushButton::clicked, launcher, &Launcher::startNewRun);
    connect(queue_, &QPushButton::clicked, this, [this] {
        if (const auto config = configToQueue()) launcher_->addToQueue({*config});
    });
    connect(continue_, &QPushButton::clicked, this, &LaunchPage::queueToContinue);
    connect(sweep_, &QPushButton::clicked, this, &LaunchPage::askForSweep);
    connect(draft, &ConfigDraft::changed, this, &LaunchPage::display);
    connect(launcher, &Launcher::changed, this, &LaunchPage::display);
    connect(monitor, &RunMonitor::statusChanged, this, &LaunchPage::display);
    display();
}

void LaunchPage::display() {
    const bool isOpen = !draft_->file().empty();
    const bool hasRun = monitor_->folder() != nullptr;
    start_->setText(hasRun ? tr("Start a new run") : tr("Start now"));
    queue_->setText(hasRun ? tr("Queue a new run") : tr("Add to queue"));
    continue_->setVisible(hasRun);
    continue_->setEnabled(launcher_->canContinue() && !monitor_->isPaused());
    start_->setEnabled(isOpen && !launcher_->isChecking());
    queue_->setEnabled(isOpen);
    sweep_->setEnabled(isOpen);
}

std::optional<Config> LaunchPage::configToQueue() {
    const std::vector<Problem> problems = check_->problems();
    if (problems.empty() && draft_->problems().empty()) return draft_->validConfig();
    draft_->reportProblems(problems);
    navigator_->showProblems();
    return std::nullopt;
}

void LaunchPage::queueToContinue() {
    if (check_->problems().empty() && !check_->continueError().isEmpty())
        return showError(this, tr("The run cannot be continued"), check_->continueError());
    const auto run = launcher_->runToContinue();
    if (const auto config = configToQueue(); config && run) launcher_->addToQueue({*config}, false, run);
}

void LaunchPage::askForSweep() {
    const auto config = configToQueue();
    if (!config) return;
    auto* dialog = new SweepDialog(*config, draft_->file().parent_path(),
                                   devicesToClaim(*config, machine_->gpus()).size(), this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this,
            [this, dialog] { launcher_->addToQueue(dialog->runs(), dialog->spreads()); });
    dialog->open();
}

}  // namespace reelsmith
