#include "app/launch/launch_page.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "app/launch/check_panel.h"
#include "app/launch/device_panel.h"
#include "app/launch/launcher.h"
#include "app/launch/queue_panel.h"
#include "app/launch/sweep_dialog.h"
#include "app/machine.h"
#include "app/preferences.h"
#include "widgets/theme.h"

namespace reelsmith {

LaunchPage::LaunchPage(Session* session, QWidget* parent)
    : QWidget(parent),
      session_(session),
      check_(new CheckPanel(session)),
      start_(theme::button("startNow", tr("Start now"), "primary")),
      queue_(theme::button("addToQueue", tr("Add to queue"))),
      sweep_(theme::button("sweep", tr("Queue a sweep…"))) {
    start_->setIcon(theme::icon(theme::Glyph::Play, theme::onAccent));
    queue_->setIcon(theme::icon(theme::Glyph::Plus));
    sweep_->setIcon(theme::icon(theme::Glyph::Sliders));
    start_->setToolTip(tr("Train these settings in a new run folder, and watch"));
    queue_->setToolTip(tr("Train these settings once the devices are free"));
    sweep_->setToolTip(tr("Queue a run for each of several values of one setting"));
    auto* buttons = new QHBoxLayout;
    for (QPushButton* button : {start_, queue_, sweep_}) {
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
    connect(sweep_, &QPushButton::clicked, this, &LaunchPage::askForSweep);
    connect(session->draft(), &ConfigDraft::changed, this, &LaunchPage::display);
    connect(session->launcher(), &Launcher::changed, this, &LaunchPage::display);
    display();
}

void LaunchPage::display() {
    const bool isOpen = !session_->draft()->file().empty();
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

void LaunchPage::askForSweep() {
    const auto config = configToQueue();
    if (!config) return;
    auto* dialog = new SweepDialog(*config, session_->draft()->file().parent_path(),
                                   likelyIdentities(*config, session_->machine()->gpus()).size(), this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this,
            [this, dialog] { session_->launcher()->addToQueue(dialog->runs(), dialog->spreads()); });
    dialog->open();
}

}  // namespace reelsmith
