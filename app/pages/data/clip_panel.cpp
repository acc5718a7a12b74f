#include "app/pages/data/clip_panel.h"

#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

#include <algorithm>

#include "app/core/async/async_task.h"
#include "app/pages/data/captions/caption_editor.h"
#include "app/pages/data/control_view.h"
#include "app/pages/data/mask_view.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "widgets/common/qt_text.h"
#include "widgets/data/clip_player.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int64_t maxClipBytes = int64_t{1} << 30U;
constexpr double defaultFps = 8;

struct Loaded {
    int64_t draw = 0;
    bool hasOthers = false;
    ClipView view;
    Frames frames;
};

/// Loads the first random view, from number `draw` on, that differs from `shown`.
Loaded loadDraw(const OpenDataset& dataset, int clip, int64_t draw, const ClipView& shown) {
    const ClipDataset& clips = dataset.overview.captionStore->clips();
    const auto viewAt = [&](int64_t number) {
        return dataset.crop ? viewWithControls(clips, clip, *dataset.crop, Seed(clip) / number)
                            : clips.variant(clip, Seed(clip) / number);
    };
    Loaded loaded{draw, dataset.crop || clips.variantCount(clip) > 1, viewAt(draw)};
    for (int tries = 0; loaded.hasOthers && loaded.view == shown && tries < 64; ++tries)
        loaded.view = viewAt(++loaded.draw);
    const Size size = loaded.view.framing.size;
    if (const int64_t bytes = std::ssize(loaded.view.frames) * 3 * size.width * size.height;
        bytes > maxClipBytes)
        throw BadInput("At {} a clip, it is too large to show.", formatBytes(bytes));
    const ClipTracks* tracks = clips.scanned(clip).tracks;
    loaded.frames = tracks == nullptr ? clips.read(clip, loaded.view)
                                      : readWithControls(*tracks, loaded.view, dataset.drawsFaces);
    if (clips.scanned(clip).mask != nullptr) shadeMasked(loaded.frames, clips.readMask(clip, loaded.view));
    return loaded;
}

/// The frame rate at which the view moves at the source's speed.
double playbackFps(const ClipView& view, const MediaInfo& footage, double targetFps) {
    if (footage.fps == 0 || view.frames.size() < 2) return defaultFps;
    return targetFps > 0 ? targetFps : footage.fps / std::max(1, view.frames[1] - view.frames[0]);
}

std::string describeSource(const ScannedClip& clip) {
    const MediaInfo footage = clip.probe.media();
    std::string text =
        fmt::format("{}×{}, {}", footage.size.width, footage.size.height, pluralize(footage.frames, "frame"));
    if (clip.tracks != nullptr && clip.tracks->isAlbum)
        text = pluralize(clip.tracks->pictures.frames(), "picture") + " of one person";
    if (footage.fps > 0 && footage.frames > 1) text += fmt::format(" at {:.4g} fps", footage.fps);
    if (footage.mediaType == MediaType::FrameFolder) text += " in a folder";
    if (footage.mediaType == MediaType::Encoded)
        text += fmt::format(" of {} channels", footage.latentChannels);
    if (clip.frames != footage.frames)
        text += fmt::format("; the list takes {} to {}", clip.firstFrame, clip.firstFrame + clip.frames - 1);
    if (clip.repeats > 1) text += fmt::format("; {} times an epoch", clip.repeats);
    for (const std::string& part : clip.source->describe()) text += "; " + part;
    if (clip.mask != nullptr) {
        text += fmt::format("; masked by {}, where red does not train", fileNameOf(clip.mask->place()));
    } else if (!clip.source->masks.empty()) {
        text += "; no mask";
    }
    return footage.damaged ? text + "; the rest is damaged" : text;
}

std::string describeView(const ClipView& view) {
    const auto& [size, cover, left, top, mirrored, linear] = view.framing;
    std::string text =
        fmt::format("{}×{}, {}", size.width, size.height, pluralize(std::ssize(view.frames), "frame"));
    std::vector<int> distinct = view.frames;
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    if (view.frames.size() > 1) text += fmt::format(" from {} to {}", distinct.front(), distinct.back());
    if (distinct.size() < view.frames.size())
        text += fmt::format(", {} repeated", view.frames.size() - distinct.size());
    const double kept = static_cast<double>(size.width) * size.height / cover.width / cover.height;
    if (kept < 0.995) text += fmt::format("; {:.0f}% cropped off", 100 * (1 - kept));
    return mirrored ? text + "; mirrored" : text;
}

}  // namespace

ClipPanel::ClipPanel(CaptionHistory* history, QWidget* parent)
    : QFrame(parent),
      loadTask_(new AsyncTask(this)),
      fileTask_(new AsyncTask(this)),
      name_(theme::label({}, "heading")),
      player_(new ClipPlayer),
      redraw_(theme::button("redraw", theme::Glyph::Refresh,
                            tr("Another of the windows, crops and flips that the run will use"))),
      inputLabel_(theme::wrappedLabel({})),
      source_(theme::wrappedLabel({})),
      controlsTitle_(theme::label(tr("Controls"), "muted")),
      controls_(theme::wrappedLabel({})),
      caption_(new CaptionEditor(history)) {
    name_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    inputLabel_->setObjectName("clipGiven");
    source_->setObjectName("clipSource");
    // Keeps the player from jumping between views.
    inputLabel_->setMinimumHeight(2 * inputLabel_->fontMetrics().lineSpacing());
    redraw_->setText(tr("Redraw"));
    redraw_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    player_->addControl(redraw_);
    auto* details = new QGridLayout;
    details->setVerticalSpacing(3);
    details->setHorizontalSpacing(theme::gap);
    details->setColumnStretch(1, 1);
    for (int row = 0; const auto& [title, value] :
                      {std::pair{tr("Source"), source_}, std::pair{tr("Model gets"), inputLabel_}}) {
        value->setAlignment(Qt::AlignTop);
        details->addWidget(theme::label(title, "muted"), row, 0, Qt::AlignTop);
        details->addWidget(value, row++, 1);
    }
    controls_->setObjectName("clipControls");
    details->addWidget(controlsTitle_, 2, 0, Qt::AlignTop);
    details->addWidget(controls_, 2, 1);
    auto* header = new QHBoxLayout;
    header->addWidget(name_);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addWidget(player_, 5);
    layout->addLayout(details);
    layout->addWidget(caption_, 3);
    setMinimumWidth(290);
    connect(redraw_, &QToolButton::clicked, this, [this] {
        ++draw_;
        load();
    });
    setClip(-1);
}

void ClipPanel::setDataset(std::shared_ptr<const OpenDataset> dataset) {
    setClip(-1);
    dataset_ = std::move(dataset);
    captionStore_ = dataset_->overview.captionStore;
    caption_->setVisible(dataset_->usesCaptions);
    caption_->setTokenLimit(dataset_->captionTokens);
    caption_->setTriggerWord(dataset_->trigger);
}

void ClipPanel::setCaptions(std::shared_ptr<const CaptionStore> captionStore) {
    captionStore_ = std::move(captionStore);
    caption_->display(captionStore_, clip_);
    findFile();
}

void ClipPanel::setClip(int clip) {
    if (clip == clip_ && clip >= 0) return;
    caption_->commit();
    clip_ = clip;
    draw_ = 0;
    view_ = {};
    setCaptions(captionStore_);
    showName();
    source_->setText(clip < 0 ? QString() : toQt(describeSource(captionStore_->clips().scanned(clip))));
    const ClipTracks* tracks = clip < 0 ? nullptr : captionStore_->clips().scanned(clip).tracks;
    controls_->setText(tracks == nullptr ? QString() : toQt(describeControls(*tracks)));
    for (QLabel* label : {controlsTitle_, controls_}) label->setVisible(tracks != nullptr);
    inputLabel_->clear();
    redraw_->setEnabled(false);
    player_->showMessage(clip < 0 ? tr("Choose a clip to see it as the model will.") : QString());
    load();
}

void ClipPanel::showName() {
    const std::string_view path = clip_ < 0 ? "" : captionStore_->clips().scanned(clip_).path;
    const QString name = clip_ < 0 ? tr("No clip") : dataset_->nameOf(path).simplified();
    name_->setText(name_->fontMetrics().elidedText(name, Qt::ElideMiddle, width() - 32));
    name_->setToolTip(theme::plainToolTip(toQt(path)));
}

// Decoding cannot be interrupted, so a held arrow key must not start one for each clip that it passes.
void ClipPanel::load() {
    if (clip_ < 0) return;
    if (captionStore_->clips().clip(clip_).encoded) {
        inputLabel_->setText(tr("The whole latent"));
        return player_->showMessage(tr("This clip is pre-encoded, and has no pixels to show."));
    }
    if (std::exchange(isLoading_, true)) return;
    const auto isCurrent = [this, dataset = dataset_, clip = clip_, draw = draw_] {
        isLoading_ = false;
        if (dataset == dataset_ && clip == clip_ && draw == draw_) return true;
        load();
        return false;
    };
    loadTask_->run([dataset = dataset_, clip = clip_, draw = draw_,
                    shown = view_](const std::stop_token&) { return loadDraw(*dataset, clip, draw, shown); },
                   [this, isCurrent](Loaded loaded) {
                       if (!isCurrent()) return;
                       draw_ = loaded.draw;
                       view_ = std::move(loaded.view);
                       inputLabel_->setText(toQt(describeView(view_)));
                       redraw_->setEnabled(loaded.hasOthers);
                       player_->play(std::move(loaded.frames),
                                     playbackFps(view_, captionStore_->clips().scanned(clip_).probe.media(),
                                                 captionStore_->clips().frameSampling().fps));
                   },
                   [this, isCurrent](const QString& reason) {
                       if (isCurrent())
                           player_->showMessage(QString(reason).replace("the run began", "the scan"));
                   });
}

void ClipPanel::findFile() {
    if (clip_ < 0) return fileTask_->cancel();
    fileTask_->run([captionStore = captionStore_,
                    clip = clip_](const std::stop_token&) { return fs::path(captionStore->fileFor(clip)); },
                   [this](const fs::path& file) { caption_->setFile(pathToQt(file.filename())); },
                   [this](const QString&) { caption_->setFile({}); });
}

}  // namespace reelsmith
