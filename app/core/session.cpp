#include "app/core/session.h"

#include "app/core/launch/launcher.h"
#include "app/core/machine.h"

namespace reelsmith {

Session::Session(QObject* parent)
    : QObject(parent),
      draft_(new ConfigDraft(this)),
      monitor_(new RunMonitor(this)),
      machine_(new Machine(this)),
      launcher_(new Launcher(this)) {}

std::optional<Config> Session::validConfig() {
    draft_->checkPaths();  // the files that it names may have changed since the last look
    if (draft_->problems().empty()) return draft_->parsed().config;
    showProblems();
    return std::nullopt;
}

void Session::showProblems() {
    show(Page::Configure);
    Q_EMIT problemsRequested();
    showMessage(tr("The settings need attention first."));
}

void Session::show(Page page, int64_t step) {
    show(page);
    Q_EMIT stepRequested(page, step);
}

}  // namespace reelsmith
