#include "app/pages/ship/try_inputs.h"

#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QToolButton>

#include "app/core/dialogs.h"
#include "app/shared/video_decoding.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"
#include "widgets/video/canvas_view.h"

namespace reelsmith {
namespace {

constexpr int maxCanvasSide = 16384;

/// Videos are stored with even sides.
QSize evenSize(QSizeF size) {
    return {2 * qCeil(size.width() / 2), 2 * qCeil(size.height() / 2)};
}

int numberIn(const TryInputs::Settings& settings, const std::string& key, int defaultValue) {
    const auto found = settings.find(key);
    return found == settings.end() ? defaultValue : toQt(found->second).toInt();
}

}  // namespace

TryInputs::TryInputs(CanvasView* canvas)
    : canvas_(canvas), width_(new QSpinBox), height_(new QSpinBox), canvasRow_(createCanvasRow()) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(canvasRow_);
    updateControls(std::nullopt, {});
}

QWidget* TryInputs::createCanvasRow() {
    auto* widget = new QWidget;
    auto* row = new QHBoxLayout(widget);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(theme::label(tr("Canvas"), "muted"));
    for (QSpinBox* side : {width_, height_}) {
        side->setObjectName(side == width_ ? "canvasWidth" : "canvasHeight");
        side->setAccessibleName(side == width_ ? tr("Canvas width") : tr("Canvas height"));
        side->setRange(0, maxCanvasSide);
        side->setSingleStep(16);
        side->setButtonSymbols(QSpinBox::NoButtons);
        side->setFixedWidth(64);
        connect(side, &QSpinBox::valueChanged, this,
                [this] { canvas_->setCanvas({width_->value(), height_->value()}); });
        row->addWidget(side);
        if (side == width_) row->addWidget(theme::label("×", "muted"));
    }
    for (const QSize shape : {QSize(16, 9), QSize(1, 1), QSize(9, 16)}) {
        const QString name = QString("%1:%2").arg(shape.width()).arg(shape.height());
        QPushButton* button = theme::button(qPrintable("canvas" + name), name);
        button->setToolTip(tr("The smallest canvas of this shape that holds the clip"));
        connect(button, &QPushButton::clicked, this, [this, shape] { growTo(shape); });
        row->addWidget(button);
    }
    row->addStretch();
    return widget;
}

void TryInputs::updateControls(const std::optional<Config>& config, const fs::path& base) {
    base_ = base;
    paths_.clear();
    delete pathRows_;
    grid_ = new QGridLayout(pathRows_ = new QWidget);
    grid_->setContentsMargins(0, 0, 0, 0);
    qobject_cast<QBoxLayout*>(layout())->insertWidget(0, pathRows_);
    canvasKeys_.reset();
    if (config) {
        const SamplingInputs& inputs = config->info().sampling;
        for (const std::string& key : inputs.files) {
            const Setting& setting = *config->schema().find(key);
            addPath(key, toQt(setting.label), toQt(setting.help), config->text(key));
        }
        canvasKeys_ = inputs.canvas;
    }
    setHidden(paths_.empty());
    canvasRow_->setHidden(!canvasKeys_);
    canvas_->setHidden(!canvasKeys_);
    shownPath_.reset();
    showSource();
}

void TryInputs::addPictures(const Config& config, const TextList& keys) {
    for (const auto& [key, label, help] :
         {std::tuple("preview.images", tr("Start picture"),
                     tr("A picture, or a clip whose first frame is taken")),
          std::tuple("preview.last_images", tr("End picture"),
                     tr("A picture, or a clip whose last frame is taken"))}) {
        if (std::ranges::count(keys, key) == 0 || !config.has(key) || paths_.contains(key)) continue;
        const TextList& own = config.list(key);  // one for each of the run's prompts; a try has one prompt
        addPath(key, label, help, own.empty() ? "" : own.front())->setPlaceholderText(help);
        show();
    }
}

QLineEdit* TryInputs::addPath(const std::string& key, const QString& label, const QString& help,
                              const std::string& value) {
    auto* field = new QLineEdit(toQt(value));
    field->setObjectName(toQt("try." + key));
    field->setAccessibleName(label);
    field->setToolTip(theme::plainToolTip(help));
    QToolButton* pick = theme::button(qPrintable(field->objectName() + ".pick"), theme::Glyph::Folder,
                                      tr("Choose a file for %1").arg(field->accessibleName()));
    connect(field, &QLineEdit::editingFinished, this, [this] { showSource(); });
    connect(pick, &QToolButton::clicked, this, [this, field] {
        const fs::path file = askOpenFile(this, field->accessibleName(), pathIn(field));
        if (file.empty()) return;
        field->setText(pathToQt(file));
        showSource();
    });
    const int row = static_cast<int>(paths_.size());
    grid_->addWidget(theme::label(label, "muted"), row, 0);
    grid_->addWidget(field, row, 1);
    grid_->addWidget(pick, row, 2);
    return paths_[key] = field;
}

std::string TryInputs::pathIn(const QLineEdit* field) const {
    const QString text = field->text().trimmed();
    return text.isEmpty() ? "" : absolutePathFrom(toPath(text), base_).string();
}

void TryInputs::showSource(const Settings& previous) {
    const std::string path = canvasKeys_ ? pathIn(paths_.at(canvasKeys_->source)) : "";
    if (std::exchange(shownPath_, path) == path && previous.empty()) return;
    readTask_.cancel();
    canvasRow_->setEnabled(false);
    canvas_->setClip({}, {},
                     path.empty() ? tr("Choose a clip to outpaint, or render the run's previews without one.")
                                  : tr("Reading the clip…"));
    if (!canvasKeys_ || path.empty()) return;
    readTask_.run([path](const std::stop_token&) { return decodeFirstFrame(path, {960, 960}); },
                  [this, previous, keys = *canvasKeys_](const Video& video) {
                      canvas_->setClip(video.frames.value(0), video.videoSize(), video.errorString);
                      if (video.frames.empty()) return;
                      const QSize grown = evenSize(QSizeF(video.videoSize()) * 1.5);
                      width_->setMinimum(video.videoSize().width());
                      height_->setMinimum(video.videoSize().height());
                      width_->setValue(numberIn(previous, keys.width, grown.width()));
                      height_->setValue(numberIn(previous, keys.height, grown.height()));
                      const QSize freeSpace = QSize(width_->value(), height_->value()) - video.videoSize();
                      canvas_->setClipPosition({numberIn(previous, keys.left, freeSpace.width() / 2),
                                                numberIn(previous, keys.top, freeSpace.height() / 2)});
                      canvasRow_->setEnabled(true);
                  },
                  [this](const QString& reason) { canvas_->setClip({}, {}, reason); });
}

void TryInputs::growTo(QSizeF proportions) {
    const QSize size = evenSize(proportions.scaled(canvas_->clipSize(), Qt::KeepAspectRatioByExpanding));
    width_->setValue(size.width());
    height_->setValue(size.height());
}

TryInputs::Settings TryInputs::settings() const {
    Settings values;
    for (const auto& [key, field] : paths_) values[key] = pathIn(field);
    if (!canvasKeys_ || !canvasRow_->isEnabled()) return values;
    values[canvasKeys_->width] = std::to_string(width_->value());
    values[canvasKeys_->height] = std::to_string(height_->value());
    values[canvasKeys_->left] = std::to_string(canvas_->clipPosition().x());
    values[canvasKeys_->top] = std::to_string(canvas_->clipPosition().y());
    return values;
}

void TryInputs::restore(const Settings& previous) {
    for (const auto& [key, field] : paths_)
        field->setText(previous.contains(key) ? toQt(previous.at(key)) : QString());
    showSource(previous);
}

}  // namespace reelsmith
