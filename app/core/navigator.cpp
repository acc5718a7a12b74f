#include "app/core/navigator.h"

namespace reelsmith {

void Navigator::show(Page page, int64_t step) {
    show(page);
    Q_EMIT stepRequested(page, step);
}

void Navigator::showProblems() {
    show(Page::Configure);
    Q_EMIT problemsRequested();
    showMessage(tr("The settings need attention first."));
}

bool Navigator::openUntitled(const std::string& text, const fs::path& file) {
    bool opened = false;
    Q_EMIT openUntitledRequested(text, file, &opened);
    return opened;
}

}  // namespace reelsmith
