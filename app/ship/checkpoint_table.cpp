#include "app/ship/checkpoint_table.h"

#include <QHeaderView>
#include <QScrollBar>

#include "trainer/base/strings.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {
namespace {

QString noteOn(const CheckpointFacts& facts) {
    if (!facts.fault.empty()) return CheckpointTable::tr("Damaged");
    QStringList notes;
    if (facts.isBest) notes << CheckpointTable::tr("Best");
    if (!facts.hasOptimizer) notes << CheckpointTable::tr("Weights only");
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
    connect(this, &QTreeWidget::currentItemChanged, this, &CheckpointTable::chosen);
    theme::follow(this, [this] { fill(); });
}

void CheckpointTable::display(std::vector<CheckpointFacts> checkpoints) {
    const int64_t before = selected() != nullptr ? selected()->step : -1;
    {
        const QSignalBlocker notYet(this);
        const int scroll = verticalScrollBar()->value();
        checkpoints_ = std::move(checkpoints);
        clear();
        for (size_t row = 0; row < checkpoints_.size(); ++row) addTopLevelItem(new QTreeWidgetItem);
        fill();
        const auto likeliest = std::ranges::max_element(checkpoints_, {}, [](const CheckpointFacts& facts) {
            return std::tuple(facts.fault.empty(), facts.isBest, facts.step);
        });
        if (select(before)) {
            verticalScrollBar()->setValue(scroll);
        } else if (likeliest != checkpoints_.end()) {
            select(likeliest->step);
        }
    }
    Q_EMIT chosen();
}

void CheckpointTable::fill() {
    for (int row = 0; const CheckpointFacts& facts : checkpoints_) {
        QTreeWidgetItem* item = topLevelItem(row++);
        item->setText(Step, toQt(withCommas(facts.step)));
        item->setText(Loss, facts.validationLoss ? QString::number(*facts.validationLoss, 'f', 5) : "–");
        item->setText(Size, toQt(formatBytes(facts.bytes)));
        item->setText(Saved, facts.saved.toString("d MMM, HH:mm"));
        item->setToolTip(Saved, locale().toString(facts.saved));
        item->setText(Note, noteOn(facts));
        for (const Column column : {Step, Loss, Size})
            item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        const bool damaged = !facts.fault.empty();
        const theme::Ink ink = damaged ? theme::danger : facts.isBest ? theme::green : theme::muted;
        item->setForeground(Note, ink());
        if (!damaged && !facts.isBest) continue;
        item->setIcon(Note, theme::icon(damaged ? theme::Glyph::Warning : theme::Glyph::Check, ink));
        item->setToolTip(Note,
                         damaged ? theme::plainTip(toQt(facts.fault)) : tr("The lowest validation loss"));
    }
}

bool CheckpointTable::select(int64_t step) {
    const auto found = std::ranges::find(checkpoints_, step, &CheckpointFacts::step);
    if (found == checkpoints_.end()) return false;
    setCurrentItem(topLevelItem(static_cast<int>(found - checkpoints_.begin())));
    return true;
}

const CheckpointFacts* CheckpointTable::selected() const {
    return currentItem() == nullptr ? nullptr : &checkpoints_.at(indexOfTopLevelItem(currentItem()));
}

}  // namespace reelsmith
