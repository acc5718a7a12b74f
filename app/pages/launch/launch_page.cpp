#include "app/pages/launch/launch_page.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "app/core/dialogs.h"
#include "app/core/launch/launcher.h"
#include "app/core/machine.h"
#include "app/core/preferences.h"
#include "app/pages/launch/check_panel.h"
#include "app/pages/launch/device_panel.h"
#include "app/pages/launch/queue_panel.h"
#include "app/pages/launch/sweep_dialog.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

LaunchPage::LaunchPage(Session* session, QWidget* parent)
    : QWidget(parent),
      session_(session),
      check_(new CheckPanel(session)),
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
        button->setIconSize({22, 16});  // wider than the icon, to part it from the text
        buttons->addWidget(button);
    }
    buttons->addStretch();

    auto* right = new QWidget;
    auto* column = new QVBoxLayout(right);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(theme::gap);
    column->addWidget(new DevicePanel(session, buttons));
    column->addWidget(new QueuePanel(session), 1);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);
    layout->addWidget(preferences::splitter("launch", Qt::Horizontal, {check_, right}, {2, 3}));

    connect(start_, &QPushButton::clicked, session->launcher(), &Launcher::startNewRun);
    connect(queue_, &QPushButton::clicked, this, [this] {
        if (const auto config = configToQueue()) session_->launcher()->addToQueue({*config});
    });
    connect(continue_, &QPushButton::clicked, this, &LaunchPage::queueToContinue);
    connect(sweep_, &QPushButton::clicked, this, &LaunchPage::askForSweep);
    connect(session->draft(), &ConfigDraft::changed, this, &LaunchPage::display);
    connect(session->launcher(), &Launcher::changed, this, &LaunchPage::display);
    connect(session->monitor(), &RunMonitor::statusChanged, this, &LaunchPage::display);
    display();
}

void LaunchPage::display() {
    const bool isOpen = !session_->draft()->file().empty();
    const bool hasRun = session_->monitor()->folder() != nullptr;
    start_->setText(hasRun ? tr("Start a new run") : tr("Start now"));
    queue_->setText(hasRun ? tr("Queue a new run") : tr("Add to queue"));
    continue_->setVisible(hasRun);
    continue_->setEnabled(session_->launcher()->runToContinue() && !session_->launcher()->isChecking());
    start_->setEnabled(isOpen && !session_->launcher()->isChecking());
    queue_->setEnabled(isOpen);
    sweep_->setEnabled(isOpen);
}

std::optional<Config> LaunchPage::configToQueue() {
    const std::vector<Problem> problems = check_->problems();
    if (problems.empty() && session_->draft()->problems().empty()) return session_->validConfig();
    session_->draft()->reportProblems(problems);
    session_->showProblems();
    return std::nullopt;
}

void LaunchPage::queueToContinue() {
    if (check_->problems().empty() && !check_->refusal().isEmpty())
        return showError(this, tr("The run cannot be continued"), check_->refusal());
    const auto run = session_->launcher()->runToContinue();
    if (const auto config = configToQueue(); config && run)
        session_->launcher()->addToQueue({*config}, false, run);
}

void LaunchPage::askForSweep() {
    const auto config = configToQueue();
    if (!config) return;
    auto* dialog = new SweepDialog(*config, session_->draft()->file().parent_path(),
                                   devicesToClaim(*config, session_->machine()->gpus()).size(), this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this,
            [this, dialog] { session_->launcher()->addToQueue(dialog->runs(), dialog->spreads()); });
    dialog->open();
}

}  // namespace reelsmith
