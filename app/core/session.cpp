#include "app/core/session.h"

#include <QWidget>

#include "app/core/launch/launcher.h"
#include "app/core/machine.h"

namespace reelsmith {

Session::Session(QWidget* window)
    : QObject(window),
      draft_(new ConfigDraft(this)),
      monitor_(new RunMonitor(this)),
      machine_(new Machine(this)),
      navigator_(new Navigator(this)),
      launcher_(new Launcher(draft_, monitor_, machine_, navigator_, window, this)) {
    connect(draft_, &ConfigDraft::validationFailed, navigator_, &Navigator::showProblems);
}

}  // namespace reelsmith
