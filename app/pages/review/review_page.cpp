#include "app/pages/review/review_page.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QStackedLayout>

#include "app/pages/review/review_board.h"
#include "widgets/common/empty_state.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

ReviewPage::ReviewPage(const RunMonitor* monitor, Navigator* navigator, QWidget* parent)
    : QWidget(parent),
      monitor_(monitor),
      readTask_(new AsyncTask(this)),
      empty_(new EmptyState(theme::Glyph::Film, {}, {})),
      open_(empty_->addButton("openRunToReview", tr("Open a run…"))),
      board_(new ReviewBoard(monitor, navigator)),
      stack_(new QStackedLayout) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);
    layout->addLayout(stack_);
    stack_->addWidget(empty_);
    stack_->addWidget(board_);

    connect(open_, &QPushButton::clicked, navigator, &Navigator::openRunRequested);
    connect(monitor_, &RunMonitor::runChanged, this, &ReviewPage::reset);
    connect(monitor_, &RunMonitor::previewsChanged, this, &ReviewPage::read);
    connect(monitor_, &RunMonitor::statusChanged, this, [this] {
        // For a run without previews, only the status shows that it has ended or that its folder is gone.
        const RunState state = monitor_->isActive() ? RunState::Training : monitor_->status().state;
        if (std::exchange(state_, state) != state) read();
    });
    connect(navigator, &Navigator::stepRequested, this, [this](Page page, int64_t step) {
        if (page != Page::Review) return;
        requestedStep_ = step;
        read();
    });
    reset();
}

void ReviewPage::showEvent(QShowEvent* /*event*/) {
    read();
}

void ReviewPage::reset() {
    readTask_->cancel();
    requestedStep_.reset();
    table_ = std::make_shared<PreviewTable>();
    if (monitor_->folder() == nullptr) {
        showEmptyState(tr("No run to review"), tr("A run's previews play here side by side, each one at "
                                                  "each step. Launch a run, or open one."));
    } else {
        showEmptyState(tr("Looking for previews…"), {});
        open_->hide();
    }
    board_->reset();
    read();
}

void ReviewPage::read() {
    if (!isVisible() || monitor_->folder() == nullptr) return;
    readTask_->run(
        [run = *monitor_->folder(), before = table_](const std::stop_token& stop) {
            return std::make_shared<const PreviewTable>(run, *before, stop);
        },
        [this](std::shared_ptr<const PreviewTable> table) { display(std::move(table)); },
        [this](const QString& reason) { showEmptyState(tr("The run cannot be read"), reason); });
}

void ReviewPage::display(std::shared_ptr<const PreviewTable> table) {
    table_ = std::move(table);
    if (!table_->prompts().empty()) {
        stack_->setCurrentWidget(board_);  // first, so that the grid knows its size
        board_->setTable(table_);
        if (const auto step = std::exchange(requestedStep_, {})) board_->showStep(*step);
    } else if (!table_->steps().empty()) {
        showEmptyState(tr("The previews cannot be read"),
                       table_->at({}, table_->steps().back()).missingReason);
    } else if (monitor_->isActive()) {
        showEmptyState(tr("No previews yet"), tr("They appear here as the run makes them. Set preview.every "
                                                 "and preview.prompts, or press Sample now."));
        open_->hide();
    } else {
        showEmptyState(tr("This run has no previews"), tr("A run makes them if preview.every is above 0."));
    }
}

void ReviewPage::showEmptyState(const QString& title, const QString& hint) {
    empty_->setText(title, hint);
    open_->show();
    stack_->setCurrentWidget(empty_);
}

}  // namespace reelsmith
