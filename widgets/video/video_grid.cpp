#include "widgets/video/video_grid.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>

#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int gap = 6;
constexpr int captionHeight = 18;
constexpr int twoLinesHeight = 30;

struct Packing {
    int columns = 1;
    int rows = 1;
    QSize picture{1, 1};
};

/// The number of columns that makes the pictures largest.
Packing pack(int count, QSize videoSize, QSize area) {
    Packing best{.rows = count};
    for (int columns = 1; columns <= count; ++columns) {
        const int rows = (count + columns - 1) / columns;
        const QSize available((area.width() + gap) / columns - gap,
                              (area.height() + gap) / rows - gap - captionHeight);
        const QSize picture = videoSize.scaled(available, Qt::KeepAspectRatio);
        if (!available.isEmpty() && picture.width() > best.picture.width()) best = {columns, rows, picture};
    }
    return best;
}

}  // namespace

QSize VideoGrid::Geometry::pixelsFor(qsizetype index, qsizetype count, QSize videoSize) const {
    return pack(index == enlarged ? 1 : static_cast<int>(count), videoSize, area).picture * pixelRatio;
}

VideoGrid::VideoGrid(QWidget* parent) : QWidget(parent), clock_(new PlaybackClock(this)) {
    setMinimumSize(260, 160);
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName(tr("Preview videos"));
    setAccessibleDescription(tr("Space pauses. Enter shows one video alone, and the arrow keys another."));
    connect(clock_, &PlaybackClock::frameChanged, this, [this] {
        for (const Tile& tile : std::as_const(tiles_)) update(tile.picture);
    });
}

void VideoGrid::setVideos(QList<Video> videos) {
    videos_ = std::move(videos);
    if (enlarged_ >= videos_.size()) enlarged_ = -1;
    setCursor(videos_.size() > 1 ? Qt::PointingHandCursor : Qt::ArrowCursor);
    updateLayout();
    PlaybackLength length;
    for (const Video& video : std::as_const(videos_)) length.include(video);
    clock_->setLength(length);
}

void VideoGrid::setPlaceholder(const QString& text) {
    if (std::exchange(placeholder_, text) != text) update();
}

QRect VideoGrid::videoRect(qsizetype index) const {
    const auto tile = std::ranges::find(tiles_, index, &Tile::video);
    return tile == tiles_.end() ? QRect() : tile->picture;
}

void VideoGrid::updateLayout() {
    tiles_.clear();
    update();
    const int count = enlarged_ >= 0 ? 1 : static_cast<int>(videos_.size());
    const auto whole =
        std::ranges::find_if(videos_, [](const Video& video) { return !video.frames.isEmpty(); });
    const auto [columns, rows, picture] =
        pack(count, whole == videos_.end() ? QSize(1, 1) : whole->videoSize(), size());

    // Spare space goes to the cells, for their captions.
    const int spare = (height() + gap) / std::max(rows, 1) - gap - picture.height();
    const int caption = spare >= twoLinesHeight && columns > 1 ? twoLinesHeight : captionHeight;
    const QSize cell(std::min((width() + gap) / columns, picture.width() + 5 * gap),
                     picture.height() + caption + gap);
    const QPoint origin((width() - columns * cell.width()) / 2, (height() + gap - rows * cell.height()) / 2);
    for (int i = 0; i < count; ++i) {
        const QPoint corner = origin + QPoint(i % columns * cell.width(), i / columns * cell.height());
        tiles_.append({enlarged_ >= 0 ? enlarged_ : i,
                       QRect(corner + QPoint((cell.width() - picture.width()) / 2, 0), picture),
                       QRect(corner + QPoint(2, picture.height()), QSize(cell.width() - 4, caption))});
    }
}

void VideoGrid::enlarge(qsizetype index) {
    enlarged_ = index;
    updateLayout();
    Q_EMIT tileGeometryChanged();
}

qsizetype VideoGrid::videoAt(QPoint point) const {
    for (const Tile& tile : tiles_) {
        if (tile.picture.united(tile.caption).contains(point)) return tile.video;
    }
    return -1;
}

void VideoGrid::paintPlaceholder(QPainter& painter) const {
    theme::icon(theme::Glyph::Film, theme::faint)
        .paint(&painter, QRect(width() / 2 - 24, height() / 2 - 64, 48, 48));
    painter.setPen(theme::muted());
    painter.drawText(rect().adjusted(40, height() / 2 - 4, -40, 0), Qt::AlignHCenter | Qt::TextWordWrap,
                     placeholder_);
}

void VideoGrid::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    if (videos_.isEmpty()) return paintPlaceholder(painter);
    QFont small = font();
    small.setPixelSize(11);
    painter.setFont(small);
    for (const auto& [index, picture, caption] : std::as_const(tiles_)) {
        const Video& video = videos_.at(index);
        drawVideo(painter, picture, video, clock_->seconds());
        painter.setPen(theme::line());
        painter.drawRect(QRectF(picture).adjusted(0.5, 0.5, -0.5, -0.5));
        if (!event->region().intersects(caption)) continue;
        painter.setPen(theme::muted());
        // Prompts often differ only at their ends, so the middle is elided.
        const int available = caption.height() == twoLinesHeight ? caption.width() * 7 / 4 : caption.width();
        drawWrapped(painter, caption,
                    painter.fontMetrics().elidedText(promptLine(video.caption), Qt::ElideMiddle, available),
                    Qt::AlignHCenter);
    }
}

void VideoGrid::mousePressEvent(QMouseEvent* event) {
    enlarge(enlarged_ >= 0 ? -1 : videoAt(event->pos()));
}

void VideoGrid::keyPressEvent(QKeyEvent* event) {
    const qsizetype count = videos_.size();
    if (count == 0) return QWidget::keyPressEvent(event);
    switch (event->key()) {
        case Qt::Key_Space: return clock_->setPlaying(!clock_->isPlaying());
        case Qt::Key_Enter:
        case Qt::Key_Return: return enlarge(enlarged_ >= 0 ? -1 : 0);
        case Qt::Key_Right: return enlarge((enlarged_ + 1) % count);
        case Qt::Key_Left: return enlarge((enlarged_ > 0 ? enlarged_ : count) - 1);
        case Qt::Key_Escape: return enlarge(-1);
        default: return QWidget::keyPressEvent(event);
    }
}

bool VideoGrid::event(QEvent* event) {
    if (event->type() == QEvent::Resize || event->type() == QEvent::ScreenChangeInternal) {
        updateLayout();
        Q_EMIT tileGeometryChanged();
    }
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
    if (help == nullptr) return QWidget::event(event);
    const Video video = videos_.value(videoAt(help->pos()));
    QToolTip::showText(help->globalPos(),
                       theme::plainToolTip((video.caption + '\n' + video.errorString).trimmed()), this);
    return true;
}

}  // namespace reelsmith
