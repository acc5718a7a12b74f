#include "widgets/video/video_grid.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/theme.h"

namespace reelsmith {
namespace {

constexpr int gap = 6;
constexpr int captionHeight = 18;

}  // namespace

VideoGrid::VideoGrid(QWidget* parent) : QWidget(parent) {
    setMinimumSize(260, 160);
    setAccessibleName(tr("Preview videos"));
}

void VideoGrid::setVideos(QList<Video> videos) {
    videos_ = std::move(videos);
    if (enlarged_ >= videos_.size()) enlarged_ = -1;
    setCursor(videos_.size() > 1 ? Qt::PointingHandCursor : Qt::ArrowCursor);
    update();
}

void VideoGrid::setPlaceholder(const QString& text) {
    if (std::exchange(placeholder_, text) != text) update();
}

void VideoGrid::advance() {
    qsizetype longest = 1;
    for (const Video& video : std::as_const(videos_)) longest = std::max(longest, video.frames.size());
    frame_ = (frame_ + 1) % longest;
    update();
}

QList<VideoGrid::Tile> VideoGrid::tiles() const {
    const int count = enlarged_ >= 0 ? 1 : static_cast<int>(videos_.size());
    if (count == 0) return {};
    const QSize shape =
        videos_.front().frames.isEmpty() ? QSize(1, 1) : videos_.front().frames.front().size();

    int columns = 1;
    QSize picture(0, 0);
    const auto rowsFor = [&](int across) { return (count + across - 1) / across; };
    for (int across = 1; across <= count; ++across) {
        const QSize room((width() + gap) / across - gap,
                         (height() + gap) / rowsFor(across) - gap - captionHeight);
        const QSize fitted = shape.scaled(room, Qt::KeepAspectRatio);
        if (room.isEmpty() || fitted.width() <= picture.width()) continue;
        picture = fitted;
        columns = across;
    }

    // Spare width goes to the cells, so that captions can use it.
    const QSize cell(std::min(width() / columns, picture.width() + 5 * gap),
                     picture.height() + captionHeight + gap);
    const QPoint origin((width() - columns * cell.width()) / 2,
                        (height() + gap - rowsFor(columns) * cell.height()) / 2);
    QList<Tile> result;
    for (int i = 0; i < count; ++i) {
        const QPoint corner = origin + QPoint(i % columns * cell.width(), i / columns * cell.height());
        result.append({enlarged_ >= 0 ? enlarged_ : i,
                       QRect(corner + QPoint((cell.width() - picture.width()) / 2, 0), picture),
                       QRect(corner + QPoint(2, picture.height()), QSize(cell.width() - 4, captionHeight))});
    }
    return result;
}

qsizetype VideoGrid::videoAt(QPoint point) const {
    for (const Tile& tile : tiles()) {
        if (tile.picture.united(tile.caption).contains(point)) return tile.video;
    }
    return -1;
}

void VideoGrid::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
    painter.setPen(theme::muted());
    if (videos_.isEmpty()) {
        theme::icon(theme::Glyph::Film, theme::faint)
            .paint(&painter, QRect(width() / 2 - 24, height() / 2 - 64, 48, 48));

        painter.drawText(rect().adjusted(40, height() / 2 - 4, -40, 0), Qt::AlignHCenter | Qt::TextWordWrap,
                         placeholder_);
    }
    QFont small = font();
    small.setPixelSize(11);
    painter.setFont(small);
    for (const auto& [index, picture, caption] : tiles()) {
        const Video& video = videos_.at(index);
        if (video.frames.isEmpty()) {
            painter.drawText(picture, Qt::AlignCenter | Qt::TextWordWrap, video.fault);
        } else {
            painter.drawImage(picture, video.frames.at(frame_ % video.frames.size()));
        }
        painter.setPen(theme::line());
        painter.drawRect(QRectF(picture).adjusted(0.5, 0.5, -0.5, -0.5));
        painter.setPen(theme::muted());
        const QString words = video.caption.isEmpty() ? tr("(empty prompt)") : video.caption.simplified();
        painter.drawText(caption, Qt::AlignCenter,
                         painter.fontMetrics().elidedText(words, Qt::ElideMiddle, caption.width()));
    }
}

void VideoGrid::mousePressEvent(QMouseEvent* event) {
    enlarged_ = enlarged_ >= 0 ? -1 : videoAt(event->pos());
    update();
}

bool VideoGrid::event(QEvent* event) {
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
    if (help == nullptr) return QWidget::event(event);
    const qsizetype index = videoAt(help->pos());
    // A tool tip guesses whether it holds markup, so the caption is escaped and marked as such.
    QToolTip::showText(help->globalPos(),
                       index < 0 ? QString() : "<p>" + videos_.at(index).caption.toHtmlEscaped() + "</p>",
                       this);
    return true;
}

}  // namespace reelsmith
