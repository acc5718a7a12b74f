#include "app/pages/review/wipe_side.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

WipeSide::WipeSide(const QString& letter, QWidget* parent)
    : QWidget(parent), runs_(new QComboBox), steps_(new QComboBox), readTask_(new AsyncTask(this)) {
    runs_->setObjectName("run" + letter);
    runs_->setAccessibleName(tr("Run of side %1").arg(letter));
    runs_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    runs_->setMinimumContentsLength(10);
    steps_->setObjectName("step" + letter);
    steps_->setAccessibleName(tr("Step of side %1").arg(letter));
    steps_->setMinimumWidth(124);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(theme::label(letter, "value"));
    row->addWidget(runs_, 1);
    row->addWidget(steps_);
    connect(runs_, &QComboBox::activated, this, &WipeSide::chooseRun);
    connect(steps_, &QComboBox::currentIndexChanged, this, [this] {
        chosenStep_ = step();
        Q_EMIT changed();
    });
    reset({});
}

void WipeSide::reset(const fs::path& watched) {
    runs_->clear();
    runs_->addItem(tr("This run"), QString());
    runs_->addItem(tr("Another folder…"));
    for (const fs::path& folder : preferences::recent(preferences::Recent::Runs)) {
        if (folder != watched) addRun(folder);
    }
    select(INT64_MAX);
}

int WipeSide::addRun(const fs::path& folder) {
    const QString path = pathToQt(folder);
    if (const int known = runs_->findData(path); known >= 0) return known;
    const int index = runs_->count() - 1;
    runs_->insertItem(index, pathToQt(folder.filename()), path);
    runs_->setItemData(index, theme::plainToolTip(path), Qt::ToolTipRole);
    return index;
}

void WipeSide::chooseRun(int index) {
    if (index == runs_->count() - 1) {
        const fs::path folder = askFolder(this, tr("Choose a run folder"));
        index = folder.empty() ? std::max(0, runs_->findData(pathToQt(other_))) : addRun(folder);
    }
    runs_->setCurrentIndex(index);
    readTask_->cancel();
    other_ = toPath(runs_->currentData().toString());
    otherTable_ = {};
    otherError_ = tr("Reading the run…");
    listSteps();
    readOther();
}

void WipeSide::showEvent(QShowEvent* /*event*/) {
    readOther();  // it may have new previews
}

void WipeSide::readOther() {
    if (isWatchedRun()) return;
    const auto take = [this](PreviewTable table, const QString& errorString) {
        otherTable_ = std::move(table);
        otherError_ = errorString;
        listSteps();
    };
    readTask_->run([folder = other_, before = otherTable_](
                       const std::stop_token& stop) { return PreviewTable(RunFolder(folder), before, stop); },
                   [take](PreviewTable table) { take(std::move(table), {}); },
                   [take](const QString& reason) { take({}, reason); });
}

void WipeSide::setWatchedTable(const ReviewPane::Table& table) {
    watchedTable_ = table;
    if (isWatchedRun()) listSteps();
}

void WipeSide::select(int64_t step) {
    chosenStep_ = step;
    chooseRun(0);
}

void WipeSide::listSteps() {
    {
        const QSignalBlocker blocker(steps_);
        steps_->clear();
        for (const int64_t each : table().steps()) steps_->addItem(tr("Step %L1").arg(each), qint64{each});
        steps_->setCurrentIndex(table().columnOf(chosenStep_));
        steps_->setEnabled(steps_->count() > 0);
    }
    Q_EMIT changed();
}

int64_t WipeSide::step() const {
    return steps_->currentIndex() < 0 ? -1 : steps_->currentData().toLongLong();
}

PreviewSource WipeSide::source(const PromptKey& prompt) const {
    if (!isWatchedRun() && !otherError_.isEmpty()) return {.missingReason = otherError_};
    return table().at(prompt, step());
}

QString WipeSide::title() const {
    if (step() < 0) return runs_->currentText();
    return isWatchedRun() ? steps_->currentText()
                          : tr("%1, step %2").arg(runs_->currentText(), tr("%L1").arg(step()));
}

}  // namespace reelsmith
