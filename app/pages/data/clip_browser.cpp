#include "app/pages/data/clip_browser.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QStackedWidget>
#include <QToolButton>

#include <numeric>

#include "app/pages/data/captions/caption_history.h"
#include "app/pages/data/clip_model.h"
#include "app/pages/data/thumbnails.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/data/clip_grid.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

/// The aspect ratio of the largest bucket, clamped to suit a card.
double typicalAspect(const ClipDataset& clips) {
    const auto fullest = std::ranges::max_element(clips.buckets(), {},
                                                  [](const Bucket& bucket) { return bucket.members.size(); });
    if (fullest == clips.buckets().end()) return 1;
    return std::clamp(static_cast<double>(fullest->size.width) / fullest->size.height, 0.75, 1.8);
}

/// The clip with this path: the one at `guess` if that has it, or else the first.
int findClip(const ClipDataset& clips, const std::string& path, int guess) {
    if (guess >= 0 && guess < clips.size() && clips.scanned(guess).path == path) return guess;
    for (int clip = 0; clip < clips.size() && !path.empty(); ++clip) {
        if (clips.scanned(clip).path == path) return clip;
    }
    return -1;
}

QString noneIn(int facet) {
    if (facet == Uncaptioned) return ClipBrowser::tr("Every clip has a caption");
    if (facet == LongCaptions) return ClipBrowser::tr("No caption is too long");
    if (facet == Excluded) return ClipBrowser::tr("Nothing is left out");
    return facet == Warnings ? ClipBrowser::tr("No warnings") : ClipBrowser::tr("No clips to train on");
}

}  // namespace

ClipBrowser::ClipBrowser(CaptionHistory* history, QWidget* parent)
    : QFrame(parent),
      filterTask_(new AsyncTask(this)),
      thumbnails_(new Thumbnails(this)),
      model_(new ClipModel(thumbnails_, this)),
      search_(theme::searchField(tr("Search names and captions"), tr("Search names and captions"))),
      bulk_(new BulkEditBar(history, [this](BulkEditBar::Scope scope) { return clipsIn(scope); })),
      views_(new QStackedWidget),
      grid_(new ClipGrid),
      findings_(new FindingList),
      emptyState_(new EmptyState(theme::Glyph::Search, {}, {})),
      counts_(theme::label({}, "help")) {
    grid_->setAccessibleName(tr("Clips"));
    grid_->setModel(model_);
    findings_->setAccessibleName(tr("Files and reasons"));
    counts_->setObjectName("clipCounts");
    for (QWidget* view : QWidgetList{grid_, findings_, emptyState_}) views_->addWidget(view);
    QBoxLayout* layout = theme::makeCard(this, makeHeader(history));
    layout->addWidget(bulk_);
    layout->addWidget(views_, 1);
    layout->addWidget(counts_);
    bulk_->hide();

    connect(search_, &QLineEdit::textChanged, this, &ClipBrowser::filter);
    connect(search_, &QLineEdit::returnPressed, this, [this] { views_->currentWidget()->setFocus(); });
    connect(bulk_, &BulkEditBar::closeRequested, this, &ClipBrowser::closeBulkBar);
    connect(bulk_, &BulkEditBar::notice, this, &ClipBrowser::notice);
    connect(grid_, &ClipGrid::viewMoved, thumbnails_, &Thumbnails::dropRequests);
    connect(grid_, &ClipGrid::activated, this, &ClipBrowser::editRequested);
    connect(grid_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &ClipBrowser::showCounts);
    connect(grid_->selectionModel(), &QItemSelectionModel::currentChanged, this,
            [this](const QModelIndex& index) {
                if (!index.isValid()) return;
                lastClip_ = model_->clips().at(index.row());
                lastPath_ = captionStore_->clips().scanned(lastClip_).path;
                Q_EMIT currentClipChanged(lastClip_);
            });
}

QBoxLayout* ClipBrowser::makeHeader(CaptionHistory* history) {
    search_->addAction(theme::icon(theme::Glyph::Search, theme::muted), QLineEdit::LeadingPosition);
    QToolButton* undo = theme::button("undoEdit", theme::Glyph::Undo, tr("Undo the last edit to captions"));
    QToolButton* redo = theme::button("redoEdit", theme::Glyph::Redo, tr("Redo it"));
    QUndoStack* stack = history->stack();
    connect(undo, &QToolButton::clicked, stack, &QUndoStack::undo);
    connect(redo, &QToolButton::clicked, stack, &QUndoStack::redo);
    connect(stack, &QUndoStack::canUndoChanged, undo, &QWidget::setEnabled);
    connect(stack, &QUndoStack::canRedoChanged, redo, &QWidget::setEnabled);
    undo->setEnabled(stack->canUndo());
    redo->setEnabled(stack->canRedo());

    auto* header = new QHBoxLayout;
    header->addWidget(search_, 1);
    captionTools_ = {makeBulkButton("showTrigger", tr("Trigger word"), BulkEditBar::Mode::Trigger),
                     makeBulkButton("showReplace", tr("Replace"), BulkEditBar::Mode::Replace), undo, redo};
    for (QWidget* tool : std::as_const(captionTools_)) header->addWidget(tool);
    return header;
}

QPushButton* ClipBrowser::makeBulkButton(const char* name, const QString& title, BulkEditBar::Mode mode) {
    QPushButton* button = theme::button(name, title);
    button->setCheckable(true);
    button->setToolTip(mode == BulkEditBar::Mode::Trigger
                           ? tr("Add a word to many captions")
                           : tr("Find and replace text in many captions (Ctrl+H)"));
    if (mode == BulkEditBar::Mode::Replace) button->setShortcut(QKeySequence("Ctrl+H"));
    bulkButtons_ << button;
    connect(button, &QPushButton::clicked, this, [this, button, mode](bool checked) {
        if (!checked) return closeBulkBar();
        for (QPushButton* other : std::as_const(bulkButtons_)) other->setChecked(other == button);
        using enum BulkEditBar::Scope;
        const BulkEditBar::Scope wider = model_->rowCount() == clipCount_ ? All : Shown;
        bulk_->open(mode, clipsIn(Selected).size() > 1 ? Selected : wider);
    });
    return button;
}

void ClipBrowser::closeBulkBar() {
    for (QPushButton* button : std::as_const(bulkButtons_)) button->setChecked(false);
    views_->currentWidget()->setFocus();
    bulk_->hide();
}

void ClipBrowser::setDataset(std::shared_ptr<const OpenDataset> dataset, int facet) {
    model_->setDataset(dataset);
    dataset_ = std::move(dataset);
    setCaptions(dataset_->overview.captionStore);
    clipCount_ = captionStore_->clips().scan().clipCount();
    const bool captioned = dataset_->usesCaptions;
    for (QWidget* tool : std::as_const(captionTools_)) tool->setVisible(captioned);
    if (!captioned && !bulk_->isHidden()) closeBulkBar();
    search_->setPlaceholderText(captioned ? search_->accessibleName() : tr("Search names"));
    const double aspect = typicalAspect(captionStore_->clips());
    const double width = ClipGrid::thumbnailWidth * devicePixelRatio();
    grid_->setAspect(aspect);
    thumbnails_->reset({captionStore_, &captionStore_->clips()}, QSizeF(width, width / aspect).toSize());
    lastClip_ = findClip(captionStore_->clips(), lastPath_, lastClip_);
    setFacet(facet);
}

void ClipBrowser::setCaptions(std::shared_ptr<const CaptionStore> captionStore) {
    captionStore_ = std::move(captionStore);
    model_->setCaptions(captionStore_);
    bulk_->setCaptions(captionStore_);
}

void ClipBrowser::setFacet(int facet) {
    facet_ = facet;
    filter();
}

void ClipBrowser::hideEvent(QHideEvent* /*event*/) {
    thumbnails_->clear();
}

void ClipBrowser::goToNext() {
    const QModelIndex next = model_->index(grid_->currentIndex().row() + 1);
    if (next.isValid()) grid_->selectionModel()->setCurrentIndex(next, QItemSelectionModel::ClearAndSelect);
}

void ClipBrowser::filter() {
    if (!dataset_) return;
    filterTask_->run(
        [dataset = dataset_, captionStore = captionStore_, facet = facet_, query = search_->text()](
            const std::stop_token& stop) { return findMatches(*dataset, *captionStore, facet, query, stop); },
        [this](Matches matches) { display(std::move(matches)); },
        [this](const QString& reason) { Q_EMIT notice(reason); });
}

void ClipBrowser::display(Matches matches) {
    QWidget* view = matches.findings.empty() ? static_cast<QWidget*>(emptyState_) : findings_;
    views_->setCurrentWidget(matches.clips.empty() ? view : grid_);
    const bool searches = !search_->text().trimmed().isEmpty();
    const QString hint =
        facet_ == AllClips ? tr("Choose a folder with videos, pictures or frames in it.") : QString();
    emptyState_->setText(searches ? tr("Nothing matches") : noneIn(facet_),
                         searches ? tr("Every word must be in the name or the text.") : hint);
    findings_->setRows(std::move(matches.findings));
    model_->setClips(std::move(matches.clips));
    const QModelIndex kept = model_->indexOf(lastClip_);
    if (const QModelIndex current = kept.isValid() ? kept : model_->index(0); current.isValid()) {
        grid_->selectionModel()->setCurrentIndex(current, QItemSelectionModel::ClearAndSelect);
        grid_->scrollTo(current);
    } else {
        Q_EMIT currentClipChanged(-1);
    }
    showCounts();
}

void ClipBrowser::showCounts() {
    QString text = toQt(pluralize(clipCount_, "clip"));
    if (model_->rowCount() < clipCount_)
        text = tr("%1 of %2").arg(toQt(formatCount(model_->rowCount())), text);
    if (const auto selected = std::ssize(clipsIn(BulkEditBar::Scope::Selected)); selected > 1)
        text += tr(", %1 selected").arg(toQt(formatCount(selected)));
    if (facet_ == Excluded || facet_ == Warnings)
        text = toQt(pluralize(findings_->model()->rowCount(), facet_ == Excluded ? "file" : "warning"));
    counts_->setText(text);
    bulk_->recount();
}

std::vector<int32_t> ClipBrowser::clipsIn(BulkEditBar::Scope scope) const {
    const std::vector<int32_t>& shown = model_->clips();
    if (scope == BulkEditBar::Scope::Shown) return shown;
    std::vector<int32_t> clips(scope == BulkEditBar::Scope::All ? captionStore_->clips().size() : 0);
    std::iota(clips.begin(), clips.end(), 0);
    std::erase_if(clips, [&](int32_t clip) { return captionStore_->clips().scanned(clip).isCopy(); });
    if (scope == BulkEditBar::Scope::All) return clips;
    // By ranges, since a QModelIndex for each row would be slow.
    for (const QItemSelectionRange& range : grid_->selectionModel()->selection())
        clips.insert(clips.end(), shown.begin() + range.top(), shown.begin() + range.bottom() + 1);
    return clips;
}

}  // namespace reelsmith
