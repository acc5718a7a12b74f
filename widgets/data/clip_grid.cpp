#include "widgets/data/clip_grid.h"

#include <QCache>
#include <QPainter>
#include <QScrollBar>
#include <QStaticText>
#include <QStyledItemDelegate>

#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int minCardWidth = 136;
constexpr int padding = 6;
constexpr int captionLineHeight = 16;
constexpr int textHeight = 2 * captionLineHeight + 4;

class ClipDelegate : public QStyledItemDelegate {
public:
    explicit ClipDelegate(ClipGrid* grid) : QStyledItemDelegate(grid), grid_(grid) {}

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return grid_->gridSize();
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        painter->save();
        painter->setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        const bool focused = option.state.testFlag(QStyle::State_HasFocus);
        if (selected || focused || option.state.testFlag(QStyle::State_MouseOver)) {
            painter->setPen(focused ? QPen(theme::accent()) : QPen(Qt::NoPen));  // outlines are slow to draw
            painter->setBrush(selected ? theme::accent(56) : theme::raised());
            painter->drawRoundedRect(QRectF(option.rect).adjusted(1.5, 1.5, -1.5, -1.5), 6, 6);
        }
        QFont font = option.font;
        font.setPixelSize(11);
        painter->setFont(font);
        const QRect available = option.rect.adjusted(padding, padding, -padding, -padding - textHeight);
        paintThumbnail(*painter, available, index);

        QRect line(available.left(), available.bottom() + 5, available.width(), captionLineHeight);
        painter->setPen(theme::muted());
        paintLine(*painter, line.translated(0, captionLineHeight), index.data().toString(), Qt::ElideMiddle);
        font.setPixelSize(12);
        painter->setFont(font);
        const bool lacks = index.data(ClipGrid::MissingCaptionRole).toBool();
        painter->setPen(lacks ? theme::danger() : theme::text());
        paintLine(*painter, line,
                  lacks ? ClipGrid::tr("No caption") : index.data(ClipGrid::CaptionRole).toString(),
                  Qt::ElideRight);
        painter->restore();
    }

private:
    /// Shaping a text takes far longer than drawing it, so that is done once.
    void paintLine(QPainter& painter, const QRect& line, const QString& text, Qt::TextElideMode mode) const {
        const QString start = text.left(120).simplified();
        const QString key = QString("%1 %2 ").arg(line.width()).arg(painter.font().pixelSize()) + start;
        if (!lines_.contains(key)) {
            auto* shaped = new QStaticText(painter.fontMetrics().elidedText(start, mode, line.width()));
            shaped->setTextFormat(Qt::PlainText);
            lines_.insert(key, shaped);
        }
        painter.drawStaticText(line.topLeft(), *lines_.object(key));
    }

    static void paintThumbnail(QPainter& painter, const QRect& available, const QModelIndex& index) {
        painter.fillRect(available, theme::window());
        if (const auto picture = index.data(Qt::DecorationRole).value<QPixmap>(); !picture.isNull()) {
            QRect target({}, picture.size().scaled(available.size(), Qt::KeepAspectRatio));
            target.moveCenter(available.center());
            painter.drawPixmap(target, picture);
        } else {
            painter.setPen(theme::muted());
            painter.drawText(available, Qt::AlignCenter, index.data(ClipGrid::PlaceholderRole).toString());
        }
        const QString badge = index.data(ClipGrid::BadgeRole).toString();
        QRect pill(0, 0, painter.fontMetrics().horizontalAdvance(badge) + 10, captionLineHeight);
        pill.moveBottomRight(available.bottomRight() - QPoint(3, 3));
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme::panel(215));
        painter.drawRoundedRect(pill, 4, 4);
        painter.setPen(theme::text());
        painter.drawText(pill, Qt::AlignCenter, badge);
    }

    ClipGrid* grid_;
    mutable QCache<QString, QStaticText> lines_{1000};
};

}  // namespace

ClipGrid::ClipGrid(QWidget* parent) : QListView(parent) {
    setItemDelegate(new ClipDelegate(this));
    // Not IconMode, which keeps a tree of every item's rectangle.
    setFlow(LeftToRight);
    setWrapping(true);
    setResizeMode(Adjust);
    setUniformItemSizes(true);
    setSelectionMode(ExtendedSelection);
    setEditTriggers(NoEditTriggers);
    setVerticalScrollMode(ScrollPerPixel);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    viewport()->setAttribute(Qt::WA_Hover);
    fitColumns();
}

void ClipGrid::setAspect(double aspect) {
    aspect_ = aspect;
    fitColumns();
}

void ClipGrid::fitColumns() {
    const int available = std::max(minCardWidth, viewport()->width() - 1);
    const int width = available / (available / minCardWidth);
    const QSize size(width, qRound((width - 2 * padding) / aspect_) + 2 * padding + textHeight);
    if (size != gridSize()) setGridSize(size);
}

void ClipGrid::resizeEvent(QResizeEvent* event) {
    fitColumns();
    QListView::resizeEvent(event);
}

void ClipGrid::scrollContentsBy(int dx, int dy) {
    Q_EMIT viewMoved();
    QListView::scrollContentsBy(dx, dy);
    viewport()->update();
}

void ClipGrid::dataChanged(const QModelIndex& first, const QModelIndex& last, const QList<int>& /*roles*/) {
    first == last ? update(first) : viewport()->update();
}

// A notch of the wheel would otherwise pass three whole rows.
void ClipGrid::updateGeometries() {
    QListView::updateGeometries();
    verticalScrollBar()->setSingleStep(gridSize().height() / 4);
}

}  // namespace reelsmith
