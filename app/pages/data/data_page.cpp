#include "app/pages/data/data_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QProgressBar>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>

#include <atomic>

#include "app/core/async/async_task.h"
#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "app/pages/data/captions/caption_editor.h"
#include "app/pages/data/captions/caption_history.h"
#include "app/pages/data/captions/encoding_dialog.h"
#include "app/pages/data/clip_browser.h"
#include "app/pages/data/clip_panel.h"
#include "app/pages/data/prompt_browser.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/undecodable.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

enum State : uint8_t { Notice, Scanning, Showing };
constexpr int barSteps = 1000;

}  // namespace

struct DataPage::Progress {
    std::atomic<double> examined = 0;
    std::atomic<int64_t> found = 0;
    std::vector<std::string> undecodable;  ///< once it has failed for them

    template <typename Read>
    auto noteUndecodable(const Read& read) {
        try {
            return read();
        } catch (const EncodingError& error) {
            undecodable = error.files();
            throw;
        }
    }
};

DataPage::DataPage(ConfigDraft* draft, Navigator* navigator, QWidget* parent)
    : QWidget(parent),
      draft_(draft),
      navigator_(navigator),
      scanTask_(new AsyncTask(this)),
      countTask_(new AsyncTask(this)),
      history_(new CaptionHistory(this)),
      banner_(theme::wrappedLabel({}, "banner")),
      states_(new QStackedWidget),
      notice_(new EmptyState(theme::Glyph::Grid, {}, {})),
      scanning_(new EmptyState(theme::Glyph::Search, {}, {})),
      bar_(new QProgressBar),
      title_(theme::label({}, "heading")),
      facets_(new FacetList),
      browser_(new ClipBrowser(history_)),
      panel_(new ClipPanel(history_)) {
    states_->addWidget(makeNotices());
    states_->addWidget(makeScanning());
    states_->addWidget(
        preferences::splitter("data", Qt::Horizontal, {makeFacets(), browser_, panel_}, {16, 56, 28}));
    banner_->setObjectName("dataBanner");
    banner_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);
    layout->setSpacing(theme::gap);
    layout->addWidget(banner_);
    layout->addWidget(states_, 1);
    banner_->hide();
    connectParts();
}

// The history's destructor waits for this last edit, when the page can no longer receive its signals.
DataPage::~DataPage() {
    history_->disconnect();
    panel_->captionEditor()->commit();
}

QWidget* DataPage::makeNotices() {
    notice_->setObjectName("dataNotice");
    connect(notice_->addButton("chooseFolder", tr("Choose a folder…")), &QPushButton::clicked, this,
            [this] { choose(false); });
    connect(notice_->addButton("chooseList", tr("Choose a list…")), &QPushButton::clicked, this,
            [this] { choose(true); });
    convert_ = notice_->addButton("offerConversion", tr("Convert…"));
    theme::setRole(convert_, "primary");
    connect(convert_, &QPushButton::clicked, this, &DataPage::offerConversion);
    retry_ = notice_->addButton("scanAgain", tr("Scan again"));
    connect(retry_, &QPushButton::clicked, this, &DataPage::scan);
    connect(notice_->addButton("showProblem", tr("Show the problem")), &QPushButton::clicked, navigator_,
            &Navigator::showProblems);
    return notice_;
}

QWidget* DataPage::makeScanning() {
    bar_->setTextVisible(false);
    bar_->setAccessibleName(tr("Progress of the scan"));
    QPushButton* cancel = scanning_->addButton("cancelScan", tr("Cancel"));
    theme::setRole(cancel, "");
    connect(cancel, &QPushButton::clicked, this, [this] {
        scanTask_->cancel();
        showNotice(tr("The scan was cancelled"),
                   request_.isForPrompts() ? QString() : tr("The next one goes on from where it stopped."));
    });
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(bar_);
    layout->addWidget(scanning_, 1);
    return page;
}

QWidgetList DataPage::makeSourceButtons() {
    QToolButton* rescan = theme::button("rescan", theme::Glyph::Refresh, tr("Read the files again"));
    connect(rescan, &QToolButton::clicked, this, [this] {
        banner_->hide();
        scan();
    });
    QToolButton* other = theme::button("otherData", theme::Glyph::Folder, tr("Choose other data"));
    auto* menu = new QMenu(other);
    menu->addAction(tr("Choose a folder…"), this, [this] { choose(false); });
    menu->addAction(tr("Choose a list…"), this, [this] { choose(true); });
    other->setMenu(menu);
    other->setPopupMode(QToolButton::InstantPopup);
    return {other, rescan};
}

QWidget* DataPage::makeFacets() {
    title_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    facets_->setAccessibleName(tr("Filters and buckets"));
    auto* header = new QHBoxLayout;
    header->setContentsMargins(8, 2, 0, 4);
    header->setSpacing(4);
    header->addWidget(title_, 1);
    for (QWidget* button : makeSourceButtons()) header->addWidget(button);
    auto* card = new QFrame;
    card->setMinimumWidth(170);
    QBoxLayout* layout = theme::makeCard(card, header);
    layout->setContentsMargins(7, 10, 7, 10);
    layout->addWidget(facets_, 1);
    return card;
}

void DataPage::connectParts() {
    connect(draft_, &ConfigDraft::changed, this, &DataPage::onDraftChanged);
    connect(&progressTimer_, &QTimer::timeout, this, &DataPage::showProgress);
    connect(facets_, &FacetList::currentRowChanged, this,
            [this] { browser_->setFacet(facets_->currentId()); });
    connect(browser_, &ClipBrowser::currentClipChanged, panel_, &ClipPanel::setClip);
    connect(browser_, &ClipBrowser::editRequested, this, [this] { panel_->captionEditor()->setFocus(); });
    connect(browser_, &ClipBrowser::notice, navigator_, &Navigator::showMessage);
    connect(panel_->captionEditor(), &CaptionEditor::nextRequested, browser_, &ClipBrowser::goToNext);
    connect(history_, &CaptionHistory::progressChanged, this,
            [this](int percent) { navigator_->showMessage(tr("Writing captions: %1%").arg(percent)); });
    connect(history_, &CaptionHistory::captionsChanged, this, &DataPage::showCaptions);
    connect(history_, &CaptionHistory::filesRewritten, this, [this] { needsScan_ = true; });
    connect(history_, &CaptionHistory::failed, this, [this](const QString& message, bool isStale) {
        banner_->setText(isStale ? message + tr(" The captions have been read again.") : message);
        banner_->show();
        if (!isVisible()) navigator_->showMessage(message);
        needsScan_ = needsScan_ || isStale;
    });
    connect(history_, &CaptionHistory::busyChanged, this, [this] {
        if (!history_->isBusy()) return scanIfNeeded();
        banner_->hide();
        if (scanTask_->isBusy()) scan();  // an undo, which the scan may have missed
    });
}

void DataPage::choose(bool list) {
    const fs::path start = hasScheme(request_.path()) ? fs::path() : fs::path(request_.path()).parent_path();
    const bool prompts = request_.isForPrompts();
    const QString title =
        list ? (prompts ? tr("Choose a list of prompts") : tr("Choose a list of clips"))
             : (prompts ? tr("Choose a folder of LMDB shards") : tr("Choose a folder of clips"));
    const QString lists = prompts ? tr("Lists (*.txt);;All files (*)")
                                  : tr("Lists (*.csv *.tsv *.jsonl *.json *.txt);;All files (*)");
    const fs::path path = list ? askOpenFile(this, title, start, lists) : askFolder(this, title, start);
    if (path.empty()) return;
    if (draft_->file().empty()) return navigator_->open(path);
    if (draft_->parsed().schema == nullptr) return navigator_->showProblems();
    if (path == request_.path()) return scan();
    draft_->set("data.path", path.string());
}

bool DataPage::isIdle() const {
    return !needsScan_ && !scanTask_->isBusy() && !history_->isBusy() && !countTask_->isBusy();
}

void DataPage::onDraftChanged() {
    if (DataRequest request(*draft_); request != request_) {
        request_ = std::move(request);
        return scan();
    }
    scanIfNeeded();
}

void DataPage::scan() {
    panel_->captionEditor()->commit();
    scanTask_->cancel();
    needsScan_ = true;
    scanIfNeeded();
}

void DataPage::scanIfNeeded() {
    if (!needsScan_ || !isVisible() || history_->isBusy()) return;
    panel_->setClip(-1);
    if (history_->isBusy()) return;  // it is saving the caption that was being typed
    needsScan_ = false;
    countTask_->cancel();
    history_->setCaptions(nullptr);
    if (!request_.errorString().empty())
        return showNotice(tr("The settings need attention"), toQt(request_.errorString()));
    if (std::exchange(editedPath_, request_.path()) != request_.path()) {
        history_->stack()->clear();
        banner_->hide();
    }
    progress_ = std::make_shared<Progress>();
    request_.isForPrompts() ? readPrompts() : scanClips();
}

void DataPage::readPrompts() {
    if (request_.path().empty()) {
        return showNotice(tr("No prompts yet"),
                          tr("Choose a text file with one prompt on each line, or a folder of LMDB shards. "
                             "You can also drop either on this window."));
    }
    scanTask_->run(
        [request = request_, progress = progress_](const std::stop_token&) {
            return progress->noteUndecodable([&] { return request.openPrompts(); });
        },
        [this](const OpenPrompts& prompts) {
            if (prompts_ == nullptr) states_->addWidget(prompts_ = new PromptBrowser(makeSourceButtons()));
            prompts_->setPrompts(prompts);
            states_->setCurrentWidget(prompts_);
        },
        [this](const QString& reason) { showFailure(tr("The prompts cannot be read"), reason); });
    progressTimer_.stop();
    bar_->setRange(0, 0);
    scanning_->setText(tr("Reading the prompts…"), toQt(request_.path()));
    states_->setCurrentIndex(Scanning);
}

void DataPage::scanClips() {
    if (request_.path().empty()) {
        return showNotice(
            tr("No clips yet"),
            tr("Choose a folder of videos, pictures or frames, or a list in CSV or JSON. Captions, "
               "where the recipe uses them, go in text files of the same names. You can also drop a folder "
               "on this window."));
    }
    scanTask_->run(
        [request = request_, progress = progress_](const std::stop_token& stop) {
            const auto report = [&](double examined, int64_t found) {
                if (stop.stop_requested()) throw std::runtime_error("cancelled");
                progress->examined = examined;
                progress->found = found;
            };
            OpenDataset dataset = progress->noteUndecodable([&] { return request.open(report); });
            auto facets = countFacets(dataset, *dataset.overview.captionStore);
            return std::pair(std::move(dataset), std::move(facets));
        },
        [this](auto scanned) { showDataset(std::move(scanned.first), scanned.second); },
        [this](const QString& reason) { showFailure(tr("The clips cannot be read"), reason); });
    states_->setCurrentIndex(Scanning);
    progressTimer_.start(100);
    showProgress();
}

void DataPage::showProgress() {
    if (!scanTask_->isBusy()) return progressTimer_.stop();
    const double examined = progress_->examined;
    const int64_t found = progress_->found;
    const auto fraction = examined > 0 ? scanFraction(examined, found) : std::nullopt;
    bar_->setRange(0, fraction ? barSteps : 0);
    bar_->setValue(static_cast<int>(barSteps * fraction.value_or(0)));
    scanning_->setText(
        examined > 0 ? tr("Looked at %1").arg(toQt(describeScanProgress(examined, found)))
                     : tr("Looking for clips…"),
        tr("%1\nEach new clip is read once, so later scans are quick.").arg(toQt(request_.path())));
}

void DataPage::showNotice(const QString& title, const QString& hint) {
    notice_->setText(title, hint);
    for (QPushButton* button : notice_->findChildren<QPushButton*>())
        button->setVisible((button->objectName() == "showProblem") != request_.errorString().empty());
    if (request_.path().empty()) retry_->hide();
    convert_->hide();
    states_->setCurrentIndex(Notice);
}

void DataPage::showFailure(const QString& title, const QString& reason) {
    const std::vector<std::string>& files = progress_->undecodable;
    if (files.empty()) return showNotice(title, reason);
    std::vector<std::string> names(files.size());
    std::ranges::transform(files, names.begin(),
                           [](const std::string& file) { return fs::path(file).filename(); });
    showNotice(
        files.size() == 1 ? tr("A file is not UTF-8") : tr("%L1 files are not UTF-8").arg(files.size()),
        tr("%1\nNothing trains until such files are converted, or data.encoding names their encoding. "
           "You see the result before anything is changed.")
            .arg(toQt(joinTruncated(names))));
    for (QPushButton* button : notice_->findChildren<QPushButton*>())
        button->setVisible(button == convert_ || button == retry_);
}

void DataPage::offerConversion() {
    auto* dialog = new EncodingDialog(progress_->undecodable, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &EncodingDialog::conversionRequested, this,
            [this](const std::vector<FilePatch>& patches) {
                history_->rewrite(tr("convert to UTF-8"), patches);
            });
    connect(dialog, &EncodingDialog::encodingChosen, this,
            [this](const std::string& encoding) { draft_->set("data.encoding", encoding); });
    dialog->open();
}

void DataPage::showDataset(OpenDataset dataset, const std::vector<FacetList::Entry>& facets) {
    const bool isAnother =
        !dataset_ || dataset_->path != dataset.path || dataset_->overview.captionStore->clips().size() == 0;
    dataset_ = std::make_shared<const OpenDataset>(std::move(dataset));
    const DatasetOverview& overview = dataset_->overview;
    title_->setText(toQt(dataset_->path).section('/', -1, -1, QString::SectionSkipEmpty));
    title_->setToolTip(theme::plainToolTip(toQt(dataset_->path)));
    history_->setCaptions(overview.captionStore);
    panel_->setDataset(dataset_);
    const QSignalBlocker blocker(facets_);
    facets_->setEntries(facets);
    if (isAnother || facets_->currentId() >= 0)
        facets_->setCurrentId(AllClips);  // bucket indices change between scans
    if (overview.captionStore->clips().size() == 0 && !overview.skipped.empty())
        facets_->setCurrentId(Excluded);
    browser_->setDataset(dataset_, facets_->currentId());
    states_->setCurrentIndex(Showing);
}

void DataPage::showCaptions(const std::shared_ptr<const CaptionStore>& captionStore) {
    browser_->setCaptions(captionStore);
    panel_->setCaptions(captionStore);
    countTask_->run([dataset = dataset_,
                     captionStore](const std::stop_token&) { return countFacets(*dataset, *captionStore); },
                    [this](const std::vector<FacetList::Entry>& facets) { facets_->setEntries(facets); },
                    [this](const QString& reason) { navigator_->showMessage(reason); });
}

}  // namespace reelsmith
