#include "widgets/launch/usage_bar.h"

#include <QPainter>
#include <QPainterPath>

#include "widgets/theme/theme.h"

namespace reelsmith {

UsageBar::UsageBar(QWidget* parent) : QWidget(parent) {
    setFixedHeight(16);
}

void UsageBar::display(std::vector<Estimate::Part> parts, int64_t available) {
    parts_ = std::move(parts);
    available_ = available;
    update();
}

void UsageBar::paintEvent(QPaintEvent* /*event*/) {
    int64_t total = 0;
    for (const auto& part : parts_) total += part.bytes;
    const QRectF track = QRectF(rect()).adjusted(0, 3, 0, -3);
    const double scale = track.width() / static_cast<double>(std::max({total, available_, int64_t{1}}));

    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    QPainterPath outline;
    outline.addRoundedRect(track, 4, 4);
    painter.fillPath(outline, theme::raised());
    double left = 0;
    for (size_t index = 0; const auto& part : parts_) {
        const double length = part.bytes == 0 ? 0 : std::max(static_cast<double>(part.bytes) * scale, 3.0);
        QPainterPath piece;
        piece.addRect(left, 0, length, height());
        painter.fillPath(piece.intersected(outline), theme::seriesColor(index++)());
        left += length;
    }
    if (available_ <= 0 || total <= available_) return;
    const double limit = static_cast<double>(available_) * scale;
    painter.fillRect(QRectF(limit, 0, width() - limit, height()), theme::panel(150));
    painter.fillRect(QRectF(limit - 1, 0, 2, height()), theme::danger());
}

}  // namespace reelsmith
