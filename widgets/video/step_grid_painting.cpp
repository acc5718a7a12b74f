#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>

#include "widgets/theme/theme.h"
#include "widgets/video/step_grid.h"

namespace reelsmith {

void StepGrid::paintEvent(QPaintEvent* event) {
    QPainter painter(viewport());
    painter.fillRect(event->rect(), theme::panel());
    paintCells(painter);
    if (body().contains(event->rect())) return;  // a new frame leaves the headers as they are
    QFont small = font();
    small.setPixelSize(12);
    painter.setFont(small);
    paintSteps(painter);
    paintPrompts(painter);
}

void StepGrid::paintCells(QPainter& painter) const {
    painter.setClipRect(body());
    painter.setPen(theme::line());
    const QRect cells = cellsInView();
    for (int row = cells.top(); row <= cells.bottom(); ++row) {
        for (int column = cells.left(); column <= cells.right(); ++column) {
            const QRect picture = videoRect({column, row});
            drawVideo(painter, picture, videos_.value({column, row}), clock_->seconds());
            painter.drawRect(QRectF(picture).adjusted(-0.5, -0.5, 0.5, 0.5));
        }
    }
    if (!cells.contains(selected_)) return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme::accent(hasFocus() ? 255 : 170), 2));
    painter.drawRoundedRect(QRectF(videoRect(selected_)).adjusted(-1.5, -1.5, 1.5, 1.5), 3, 3);
    painter.setRenderHint(QPainter::Antialiasing, false);
}

void StepGrid::paintSteps(QPainter& painter) const {
    constexpr int markSide = 13;
    painter.setClipRect(promptWidth, 0, body().width(), stepHeight);
    const QRect cells = cellsInView();
    for (int column = cells.left(); column <= cells.right(); ++column) {
        const int64_t step = steps_[column];
        const int mark = std::ranges::binary_search(checkpoints_, step) ? markSide + 4 : 0;
        QString title = tr("Step %L1").arg(step);
        if (painter.fontMetrics().horizontalAdvance(title) + mark > cell_.width())
            title = tr("%L1").arg(step);
        const int length = painter.fontMetrics().horizontalAdvance(title);
        const int left = videoRect({column, 0}).center().x() - (length + mark) / 2;
        painter.setPen(column == selected_.x() ? theme::accent() : theme::muted());
        painter.drawText(QRect(left, 0, length + 2, stepHeight), Qt::AlignVCenter, title);
        if (mark == 0) continue;
        theme::icon(theme::Glyph::Box, theme::green)
            .paint(&painter, QRect(left + length + 4, (stepHeight - markSide) / 2, markSide, markSide));
    }
}

void StepGrid::paintPrompts(QPainter& painter) const {
    const QRect header(0, stepHeight, promptWidth - 10, body().height());
    painter.setClipRect(header);
    const QRect cells = cellsInView();
    for (int row = cells.top(); row <= cells.bottom(); ++row) {
        QRect room(0, videoRect({0, row}).top(), header.width(), cell_.height());
        if (room.height() > header.height() / 2) room &= header;  // a tall row's middle may be out of view
        painter.setPen(row == selected_.y() ? theme::accent() : theme::text());
        drawWrapped(painter, room, promptLine(prompts_[row]), Qt::AlignLeft);
    }
}

QString StepGrid::tipAt(QPoint point) const {
    const QPoint cell = cellAt(point);
    QStringList lines;
    if (point.y() >= stepHeight) {
        if (cell.y() >= prompts_.size()) return {};
        lines << promptLine(prompts_[cell.y()]);
    }
    if (point.x() >= promptWidth) {
        if (cell.x() >= allCells().width()) return {};
        const bool isSaved = std::ranges::binary_search(checkpoints_, steps_[cell.x()]);
        lines << (isSaved ? tr("Step %L1, which has a checkpoint") : tr("Step %L1")).arg(steps_[cell.x()]);
    }
    if (body().contains(point)) lines << videos_.value(cell).errorString;
    return lines.join('\n').trimmed();
}

bool StepGrid::viewportEvent(QEvent* event) {
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
    if (help == nullptr) return QAbstractScrollArea::viewportEvent(event);
    QToolTip::showText(help->globalPos(), theme::plainToolTip(tipAt(help->pos())), this);
    return true;
}

}  // namespace reelsmith
