#include "app/pages/review/review_board.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QMenu>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

#include "app/shared/video_decoding.h"
#include "widgets/theme/theme.h"
#include "widgets/video/transport_bar.h"

namespace reelsmith {
namespace {

constexpr qint64 cacheBytes = 512 * mebibyte;
constexpr int gridTab = 0;
constexpr int wipeTab = 1;

}  // namespace

ReviewBoard::ReviewBoard(const RunMonitor* monitor, Navigator* navigator, QWidget* parent)
    : QFrame(parent),
      monitor_(monitor),
      navigator_(navigator),
      clock_(new PlaybackClock(this)),
      cache_(new VideoCache(cacheBytes, this)),
      saver_(new VideoSaver(navigator, this)),
      grid_(new GridPane(clock_)),
      wipe_(new WipePane(clock_)),
      tabs_(new QTabBar),
      hint_(theme::wrappedLabel({}, "help")),
      ship_(theme::button("shipStep", {})),
      save_(theme::button("savePreviews", {})),
      panes_(new QStackedWidget),
      transport_(new TransportBar(clock_)) {
    for (ReviewPane* each : std::array<ReviewPane*, 2>{grid_, wipe_}) {
        panes_->addWidget(each);
        connect(each, &ReviewPane::changed, this, &ReviewBoard::refresh);
    }
    QBoxLayout* layout = theme::makeCard(this, makeHeader());
    layout->addWidget(panes_, 1);
    layout->addWidget(transport_);
    makeActions();

    connect(tabs_, &QTabBar::currentChanged, this, &ReviewBoard::switchPane);
    connect(grid_->grid(), &StepGrid::activated, this, [this] { tabs_->setCurrentIndex(wipeTab); });
    connect(transport_, &TransportBar::zoomRequested, this,
            [this](double factor) { pane()->zoomBy(factor); });
    connect(transport_, &TransportBar::fitRequested, this, [this] { pane()->fit(); });
    connect(cache_, &VideoCache::videoDecoded, this, &ReviewBoard::displayVideos);
    connect(saver_, &VideoSaver::busyChanged, this, &ReviewBoard::updateActions);
    connect(ship_, &QPushButton::clicked, this, [this] { navigator_->show(Page::Ship, pane()->step()); });
    const auto markCheckpoints = [this] {
        grid_->grid()->setCheckpoints(monitor_->checkpointSteps());
        updateActions();
    };
    connect(monitor, &RunMonitor::checkpointsChanged, this, markCheckpoints);
    markCheckpoints();
}

QBoxLayout* ReviewBoard::makeHeader() {
    tabs_->setObjectName("reviewMode");
    tabs_->setAccessibleName(tr("View"));
    tabs_->setDrawBase(false);
    tabs_->setUsesScrollButtons(false);
    tabs_->addTab(theme::icon(theme::Glyph::Grid), tr("Grid"));
    tabs_->addTab(theme::icon(theme::Glyph::Wipe), tr("Wipe"));
    tabs_->setTabToolTip(gridTab, tr("Every preview at every step (G)"));
    tabs_->setTabToolTip(wipeTab, tr("One preview at two steps, or in two runs (W)"));
    ship_->setIcon(theme::icon(theme::Glyph::Box));
    save_->setIcon(theme::icon(theme::Glyph::Save));
    save_->setMenu(new QMenu(save_));

    auto* header = new QHBoxLayout;
    header->setSpacing(8);
    header->addWidget(tabs_);
    header->addSpacing(10);
    header->addWidget(hint_, 1);
    header->addWidget(ship_);
    header->addWidget(save_);
    return header;
}

void ReviewBoard::makeActions() {
    StepGrid* grid = grid_->grid();
    grid->setContextMenuPolicy(Qt::ActionsContextMenu);
    const auto add = [this](QWidget* owner, const char* name, const QString& text, const auto& work) {
        QAction* action = owner->addAction(text, this, work);
        action->setObjectName(name);
        return action;
    };
    add(grid, "wipeAsA", tr("Put on the left of the wipe\tA"), [this] { wipeSelection(0); });
    add(grid, "wipeAsB", tr("Put on the right of the wipe\tB"), [this] { wipeSelection(1); });
    saveVideo_ = add(save_->menu(), "saveVideo", tr("Save this &video…"),
                     [this] { saver_->saveVideo(*table_, grid_->prompt(), grid_->step()); });
    saveRow_ = add(save_->menu(), "saveRow", tr("Save this row across &steps…"),
                   [this] { saver_->saveRow(*table_, pane()->prompt()); });
    saveWipe_ = add(save_->menu(), "saveWipe", tr("Save the &wipe…"), [this] { saver_->saveWipe(*wipe_); });
    grid->addActions({saveVideo_, saveRow_});
}

ReviewPane* ReviewBoard::pane() const {
    return qobject_cast<ReviewPane*>(panes_->currentWidget());
}

void ReviewBoard::reset() {
    const RunFolder* run = monitor_->folder();
    setTable(std::make_shared<PreviewTable>());
    tabs_->setCurrentIndex(gridTab);
    for (const size_t side : {0, 1}) wipe_->side(side)->reset(run != nullptr ? run->root() : fs::path());
    wipe_->side(0)->select(0);
    lastWipeStep_ = -1;
}

void ReviewBoard::setTable(const ReviewPane::Table& table) {
    table_ = table;
    grid_->setTable(table);
    wipe_->setTable(table);
}

void ReviewBoard::showStep(int64_t step) {
    tabs_->setCurrentIndex(gridTab);
    grid_->select(grid_->prompt(), step);
}

void ReviewBoard::switchPane() {
    if (tabs_->currentIndex() == gridTab) {
        grid_->select(wipe_->prompt(), grid_->step());
    } else {
        wipe_->setCurrentPrompt(grid_->prompt());
        // What was set up in the wipe stays, unless another step has been selected since.
        const WipeSide* left = wipe_->side(0);
        const bool isNew = std::exchange(lastWipeStep_, grid_->step()) != grid_->step();
        if (isNew && (!left->isWatchedRun() || left->step() != grid_->step()))
            wipe_->side(wipe_->side(1)->isWatchedRun() ? 1 : 0)->select(grid_->step());
    }
    pane()->display({});
    panes_->setCurrentIndex(tabs_->currentIndex());
    if (!tabs_->hasFocus()) pane()->setFocus();
    refresh();
}

void ReviewBoard::wipeSelection(size_t side) {
    lastWipeStep_ = grid_->step();
    wipe_->side(side)->select(lastWipeStep_);
    tabs_->setCurrentIndex(wipeTab);
}

void ReviewBoard::refresh() {
    if (!shown_) return;
    cache_->request(pane()->sources(), pane()->box());
    transport_->displayZoom(pane()->zoom());
    displayVideos();
    updateActions();
}

void ReviewBoard::displayVideos() {
    QList<Video> videos;
    PlaybackLength length;
    for (const PreviewSource& source : pane()->sources())
        length.include(videos.emplace_back(cache_->find(source)));
    pane()->display(videos);
    if (length.fps > 0 || !cache_->isBusy()) clock_->setLength(length);  // scrolling keeps the position
}

void ReviewBoard::updateActions() {
    const bool inGrid = pane() == grid_;
    hint_->setText(inGrid ? tr("Double-click a video to see it in the wipe. Ctrl and the wheel zoom.")
                          : tr("Drag the divider. The wheel zooms, and dragging then moves the picture."));
    const int64_t step = pane()->step();
    const bool isSaved = std::ranges::binary_search(monitor_->checkpointSteps(), step);
    ship_->setEnabled(isSaved);
    ship_->setText(step < 0 ? tr("Ship") : tr("Ship step %L1").arg(step));
    ship_->setToolTip(isSaved ? tr("Try, branch or export this step's checkpoint")
                              : tr("This step has no checkpoint"));

    const auto hasFile = [](const PreviewSource& source) { return !source.file.empty(); };
    const bool isFree = !saver_->isBusy();
    save_->setEnabled(isFree);
    save_->setText(isFree ? tr("Save as MP4 or GIF") : tr("Saving…"));
    saveVideo_->setEnabled(isFree && inGrid && hasFile(table_->at(grid_->prompt(), step)));
    saveRow_->setEnabled(isFree);
    saveWipe_->setEnabled(isFree && !inGrid && std::ranges::all_of(wipe_->sources(), hasFile));
}

void ReviewBoard::showEvent(QShowEvent* event) {
    shown_ = true;
    if (!event->spontaneous()) pane()->setFocus();
    refresh();
}

void ReviewBoard::hideEvent(QHideEvent* /*event*/) {
    shown_ = false;
    pane()->display({});
    cache_->clear();
}

// Keys arrive here only if the control with the focus has no use for them, so Space still presses a button.
void ReviewBoard::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_G || key == Qt::Key_Escape) return tabs_->setCurrentIndex(gridTab);
    if (key == Qt::Key_W) return tabs_->setCurrentIndex(wipeTab);
    if (pane() == grid_ && event->modifiers() == Qt::NoModifier && (key == Qt::Key_A || key == Qt::Key_B))
        return wipeSelection(key == Qt::Key_A ? 0 : 1);
    event->setAccepted(transport_->handleKey(key));
}

}  // namespace reelsmith
