#include "app/pages/ship/checkpoint_table.h"

#include <QHeaderView>
#include <QScrollBar>

#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

QString noteOn(const CheckpointInfo& info) {
    if (!info.errorString.empty()) return CheckpointTable::tr("Damaged");
    QStringList notes;
    if (info.isBest) notes << CheckpointTable::tr("Best");
    if (!info.hasOptimizer) notes << CheckpointTable::tr("Weights only");
    return notes.join(", ");
}

}  // namespace

CheckpointTable::CheckpointTable(QWidget* parent) : QTreeWidget(parent) {
    setAccessibleName(tr("Checkpoints"));
    setHeaderLabels({tr("Step"), tr("Validation loss"), tr("Size"), tr("Saved"), {}});
    setProperty("role", "roomy");
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionsMovable(false);
    for (const Column column : {Step, Loss, Size})
        headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    connect(this, &QTreeWidget::currentItemChanged, this, &CheckpointTable::currentCheckpointChanged);
    theme::onChanged(this, [this] { fill(); });
}

void CheckpointTable::display(std::vector<CheckpointInfo> checkpoints) {
    const int64_t before = selected() != nullptr ? selected()->step : -1;
    {
        const QSignalBlocker blocker(this);
        const int scroll = verticalScrollBar()->value();
        checkpoints_ = std::move(checkpoints);
        clear();
        for (size_t row = 0; row < checkpoints_.size(); ++row) addTopLevelItem(new QTreeWidgetItem);
        fill();
        const auto preferred = std::ranges::max_element(checkpoints_, {}, [](const CheckpointInfo& info) {
            return std::tuple(info.errorString.empty(), info.isBest, info.step);
        });
        if (select(before)) {
            verticalScrollBar()->setValue(scroll);
        } else if (preferred != checkpoints_.end()) {
            select(preferred->step);
        }
    }
    Q_EMIT currentCheckpointChanged();
}

void CheckpointTable::fill() {
    for (int row = 0; const CheckpointInfo& info : checkpoints_) {
        QTreeWidgetItem* item = topLevelItem(row++);
        item->setText(Step, toQt(formatCount(info.step)));
        item->setText(Loss, info.validationLoss ? QString::number(*info.validationLoss, 'f', 5) : "–");
        item->setText(Size, toQt(formatBytes(info.bytes)));
        item->setText(Saved, info.saved.toString("d MMM, HH:mm"));
        item->setToolTip(Saved, locale().toString(info.saved));
        item->setText(Note, noteOn(info));
        for (const Column column : {Step, Loss, Size})
            item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        const bool damaged = !info.errorString.empty();
        const theme::Color color = damaged ? theme::danger : info.isBest ? theme::green : theme::muted;
        item->setForeground(Note, color());
        if (!damaged && !info.isBest) continue;
        item->setIcon(Note, theme::icon(damaged ? theme::Glyph::Warning : theme::Glyph::Check, color));
        item->setToolTip(
            Note, damaged ? theme::plainToolTip(toQt(info.errorString)) : tr("The lowest validation loss"));
    }
}

bool CheckpointTable::select(int64_t step) {
    const auto found = std::ranges::find(checkpoints_, step, &CheckpointInfo::step);
    if (found == checkpoints_.end()) return false;
    setCurrentItem(topLevelItem(static_cast<int>(found - checkpoints_.begin())));
    return true;
}

const CheckpointInfo* CheckpointTable::selected() const {
    return currentItem() == nullptr ? nullptr : &checkpoints_.at(indexOfTopLevelItem(currentItem()));
}

}  // namespace reelsmith
