#include "app/pages/ship/ship_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>

#include "app/core/preferences.h"
#include "app/pages/ship/branch_card.h"
#include "app/pages/ship/checkpoint_table.h"
#include "app/pages/ship/follow_up_card.h"
#include "app/pages/ship/try_card.h"
#include "app/pages/ship/weights_card.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

ShipPage::ShipPage(const RunMonitor* monitor, Machine* machine, Launcher* launcher, Navigator* navigator,
                   QWidget* parent)
    : QStackedWidget(parent),
      monitor_(monitor),
      navigator_(navigator),
      empty_(new EmptyState(theme::Glyph::Box, {}, {})),
      openRun_(empty_->addButton("chooseRunToShip", tr("Open a run…"))),
      table_(new CheckpointTable),
      previews_(theme::button("showPreviews", {})),
      errorLabel_(theme::wrappedLabel({}, "banner")),
      cards_{new BranchCard(monitor, navigator), new WeightsCard(navigator), new TryCard(monitor, machine),
             new FollowUpCard(launcher, navigator)} {
    auto* left = new QWidget;
    auto* column = new QVBoxLayout(left);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(theme::gap);
    column->addWidget(makeTableCard(), 1);
    column->addWidget(cards_[3]);
    column->addWidget(cards_[0]);
    column->addWidget(cards_[1]);
    empty_->setObjectName("nothingToShip");
    addWidget(empty_);
    addWidget(preferences::splitter("ship", Qt::Horizontal, {left, cards_[2]}, {42, 58}));
    setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);

    connect(openRun_, &QPushButton::clicked, navigator, &Navigator::openRunRequested);
    connect(table_, &CheckpointTable::currentCheckpointChanged, this, &ShipPage::onSelectionChanged);
    connect(monitor, &RunMonitor::checkpointsChanged, this, &ShipPage::refresh);
    connect(monitor, &RunMonitor::previewsChanged, this, &ShipPage::updatePreviewsButton);
    connect(monitor, &RunMonitor::runChanged, this, [this] {
        readTask_.cancel();
        pendingStep_.reset();
        table_->display({});
        refresh();
    });
    connect(navigator, &Navigator::stepRequested, this, [this](Page page, int64_t step) {
        if (page != Page::Ship) return;
        pendingStep_ = table_->select(step) ? std::nullopt : std::optional(step);
        if (pendingStep_) refresh();
    });
}

QWidget* ShipPage::makeTableCard() {
    table_->setObjectName("checkpoints");
    errorLabel_->setObjectName("checkpointFault");
    errorLabel_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    const auto showPreviews = [this] {
        if (const auto step = nearestPreviews()) navigator_->show(Page::Review, *step);
    };
    connect(previews_, &QPushButton::clicked, this, showPreviews);
    connect(table_, &CheckpointTable::itemActivated, this, showPreviews);

    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("Checkpoints"), "heading"), 1);
    header->addWidget(previews_);
    auto* card = new QFrame;
    QBoxLayout* layout = theme::makeCard(card, header);
    layout->addWidget(table_, 1);
    layout->addWidget(errorLabel_);
    return card;
}

void ShipPage::showEvent(QShowEvent* /*event*/) {
    refresh();
}

void ShipPage::refresh() {
    if (!isVisible()) return;
    const RunFolder* run = monitor_->folder();
    if (run == nullptr)
        return showEmpty(tr("No run is open"), tr("From any checkpoint of a run you can render new videos, "
                                                  "branch a new run or export the weights."));
    if (table_->selected() == nullptr) showEmpty(tr("Looking for checkpoints…"), {});
    readTask_.run(
        [folder = *run](const std::stop_token&) { return listCheckpoints(folder); },
        [this](CheckpointList list) {
            config_ = std::move(list.config);
            table_->display(std::move(list.checkpoints));
            if (const auto step = std::exchange(pendingStep_, std::nullopt); step && !table_->select(*step))
                navigator_->showMessage(tr("There is no checkpoint at step %1.").arg(*step));
            if (table_->selected() != nullptr) return setCurrentIndex(1);
            showEmpty(
                tr("This run has no checkpoint"),
                tr("One is saved every checkpoint.every, when you ask for one, on a stop and at the end."));
        },
        [this](const QString& reason) { showEmpty(tr("The checkpoints cannot be read"), reason); });
}

void ShipPage::showEmpty(const QString& title, const QString& hint) {
    empty_->setText(title, hint);
    openRun_->setVisible(monitor_->folder() == nullptr);
    setCurrentWidget(empty_);
}

void ShipPage::onSelectionChanged() {
    const CheckpointInfo* info = table_->selected();
    const RunFolder* run = monitor_->folder();
    std::optional<SelectedCheckpoint> checkpoint;
    if (info != nullptr && run != nullptr) checkpoint = {*run, *info, config_};
    for (ShipCard* card : cards_) card->setCheckpoint(checkpoint);
    const bool damaged = checkpoint && !info->errorString.empty();
    errorLabel_->setText(damaged ? tr("This checkpoint cannot be used: %1").arg(toQt(info->errorString))
                                 : QString());
    errorLabel_->setVisible(damaged);
    updatePreviewsButton();
}

void ShipPage::updatePreviewsButton() {
    const std::optional<int64_t> step = nearestPreviews();
    previews_->setEnabled(step.has_value());
    previews_->setText(step ? tr("Previews of step %1").arg(toQt(formatCount(*step))) : tr("No previews"));
}

std::optional<int64_t> ShipPage::nearestPreviews() const {
    const std::vector<int64_t>& steps = monitor_->previewSteps();
    const CheckpointInfo* info = table_->selected();
    if (info == nullptr || steps.empty()) return std::nullopt;
    return std::ranges::min(steps, {}, [&](int64_t step) { return std::abs(step - info->step); });
}

}  // namespace reelsmith
