#include "app/pages/ship/branch_card.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>

#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/checkpoint/branch.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

BranchCard::BranchCard(const RunMonitor* monitor, Navigator* navigator)
    : ShipCard("branch", tr("Branch a new run"), tr("Branch"), false),
      monitor_(monitor),
      navigator_(navigator) {
    body()->addWidget(theme::wrappedLabel(
        tr("Go on with other settings in a folder of its own. This run stays as it is."), "help"));
    auto* row = new QHBoxLayout;
    folder_ = addFolderField(row, "branchFolder", tr("The new run's folder"));
    addActionRow(row);
}

void BranchCard::updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) {
    if (isOtherRun || !folder_->isModified())
        folder_->setText(
            pathToQt(fmt::format("{}-from-{}", checkpoint.run.root().string(), checkpoint.info.step)));
}

QString BranchCard::disabledReason(const CheckpointInfo& info) const {
    return info.hasOptimizer ? QString()
                             : tr("The optimizer's files have been deleted, so no run can go on from here.");
}

void BranchCard::start(const SelectedCheckpoint& checkpoint) {
    fs::path folder = folderIn(folder_);
    if (folder.empty()) return;
    if (!folder_->isModified()) folder.clear();  // so that the suggested name gets a number if it is taken
    runTask(
        tr("Checking the checkpoint and making the branch…"),
        [run = checkpoint.run, step = checkpoint.info.step, folder](const std::stop_token&) {
            Log log;
            return branchRun(recipeCatalog(), run, std::to_string(step), folder, log);
        },
        [this, run = checkpoint.run](const RunFolder& branch) { open(run, branch); });
}

void BranchCard::open(const RunFolder& parent, const RunFolder& branch) {
    const QString made = tr("The branch is in %1").arg(pathToQt(branch.root()));
    setStatus(made);
    const bool isWatched = monitor_->folder() != nullptr && monitor_->folder()->root() == parent.root();
    if (!isVisible() || !isWatched) return navigator_->showMessage(made);  // the user has moved on
    navigator_->open(branch.root(), [this] {
        navigator_->show(Page::Configure);
        navigator_->showMessage(tr("This is the branch. Change its settings, then press Continue."));
    });
}

}  // namespace reelsmith
