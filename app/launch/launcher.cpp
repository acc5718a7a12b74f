#include "app/launch/launcher.h"

#include <QWidget>

#include "app/dialogs.h"
#include "app/session.h"

namespace reelsmith {

Launcher::Launcher(Session* session) : QObject(session), session_(session) {
    // A verdict would be on another config.
    connect(session->draft(), &ConfigDraft::changed, this, &Launcher::cancel);
    connect(&check_, &ConfigCheck::activityChanged, this, &Launcher::changed);
    connect(&check_, &ConfigCheck::finished, this, &Launcher::launch);
}

void Launcher::cancel() {
    check_.cancel();
    Q_EMIT changed();
}

void Launcher::checkAndLaunch(bool newRun) {
    const auto config = session_->validConfig();
    if (!config) return;
    attempt(qobject_cast<QWidget*>(session_->parent()), tr("The run was not started"), [&] {
        const auto& [checked, folder] =
            checked_.emplace(*config, newRun ? newRunFolder(*config) : *session_->monitor()->folder());
        check_.start(checked, folder);
        session_->show(Page::Watch);
    });
    Q_EMIT changed();
}

void Launcher::launch(const std::vector<Problem>& problems) {
    if (!problems.empty()) {
        session_->draft()->reportProblems(problems);
        session_->showProblems();
    } else if (checked_) {
        const auto& [config, folder] = *checked_;
        attempt(qobject_cast<QWidget*>(session_->parent()), tr("The run was not started"),
                [&] { session_->monitor()->launch(config, folder); });
    }
    Q_EMIT changed();
}

}  // namespace reelsmith
