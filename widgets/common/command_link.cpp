#include "widgets/common/command_link.h"

#include <QPainter>

namespace reelsmith {

CommandLink::CommandLink(theme::Glyph glyph, QString title, QString detail, QWidget* parent)
    : QAbstractButton(parent), glyph_(glyph), title_(std::move(title)), detail_(std::move(detail)) {
    setAttribute(Qt::WA_Hover);
    setCursor(Qt::PointingHandCursor);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    setAccessibleName(title_);
    setAccessibleDescription(detail_);
    setToolTip(theme::plainToolTip(detail_));
}

void CommandLink::setNote(const QString& note, theme::Color color) {
    note_ = note;
    noteColor_ = color;
    update();
}

void CommandLink::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? QPen(theme::muted()) : QPen(Qt::NoPen));
    painter.setBrush(underMouse() || isDown() ? QBrush(theme::raised()) : QBrush());
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    theme::icon(glyph_, underMouse() ? theme::accent : theme::muted).paint(&painter, QRect(9, 14, 18, 18));

    const auto write = [&](const QString& text, QRect area, int pixels, QFont::Weight weight,
                           theme::Color color, Qt::Alignment side, Qt::TextElideMode elision) {
        QFont style = font();
        style.setPixelSize(pixels);
        style.setWeight(weight);
        painter.setFont(style);
        painter.setPen(color());
        painter.drawText(area, static_cast<int>(side | Qt::AlignVCenter),
                         painter.fontMetrics().elidedText(text.simplified(), elision, area.width()));
    };
    const QRect upper(38, 5, width() - 48, 19);
    write(note_, upper, 12, QFont::Normal, noteColor_, Qt::AlignRight, Qt::ElideRight);
    const int noteWidth = note_.isEmpty() ? 0 : painter.fontMetrics().horizontalAdvance(note_) + 12;
    write(title_, upper.adjusted(0, 0, -noteWidth, 0), 13, QFont::DemiBold, theme::text, Qt::AlignLeft,
          Qt::ElideMiddle);
    write(detail_, upper.translated(0, 18), 12, QFont::Normal, theme::muted, Qt::AlignLeft, elision_);
}

}  // namespace reelsmith
