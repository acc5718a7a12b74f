#include "widgets/theme.h"

#include <QApplication>
#include <QBoxLayout>
#include <QFile>
#include <QLabel>
#include <QPainter>
#include <QPainterPath>
#include <QStyle>

namespace reelsmith::theme {
namespace {

/// On a grid of 16 by 16, with the pen set for outlines.
void draw(QPainter& painter, Glyph glyph, QColor colour) {
    QPainterPath solid;
    switch (glyph) {
        case Glyph::Play: solid.addPolygon(QPolygonF({{4, 2.5}, {13.5, 8}, {4, 13.5}})); break;
        case Glyph::Pause:
            for (const double left : {3.5, 9.25}) solid.addRoundedRect(QRectF(left, 3, 3.25, 10), 1, 1);
            break;
        case Glyph::Stop: solid.addRoundedRect(QRectF(3, 3, 10, 10), 1.5, 1.5); break;
        case Glyph::Save:
            painter.drawLine(QPointF(8, 2.5), QPointF(8, 10));
            painter.drawPolyline(QPolygonF({{5, 7}, {8, 10}, {11, 7}}));
            painter.drawPolyline(QPolygonF({{2.5, 10.5}, {2.5, 13.5}, {13.5, 13.5}, {13.5, 10.5}}));
            break;
        case Glyph::Film:
            painter.drawRoundedRect(QRectF(1.5, 3, 13, 10), 2, 2);
            solid.addPolygon(QPolygonF({{6.5, 5.5}, {10.5, 8}, {6.5, 10.5}}));
            break;
        case Glyph::Script:
            painter.drawPolyline(QPolygonF({{2.5, 4}, {6.5, 8}, {2.5, 12}}));
            painter.drawLine(QPointF(8.5, 12), QPointF(13.5, 12));
            break;
        case Glyph::Folder:
            painter.drawPolygon(QPolygonF({{2, 3.5}, {6, 3.5}, {7.5, 5.5}, {14, 5.5}, {14, 13}, {2, 13}}));
            break;
        case Glyph::Reel:
            solid.addEllipse(QPointF(8, 8), 7.5, 7.5);
            solid.addEllipse(QPointF(8, 8), 0.8, 0.8);
            for (int hole = 0; hole < 5; ++hole) {
                solid.addEllipse(QPointF(8, 8) + QLineF::fromPolar(4.2, 90 + 72 * hole).p2(), 1.8, 1.8);
            }
            break;
    }
    painter.fillPath(solid, colour);
}

QPixmap render(Glyph glyph, QColor colour) {
    QPixmap pixmap(128, 128);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(8, 8);
    painter.setPen(QPen(colour, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    draw(painter, glyph, colour);
    return pixmap;
}

QPalette darkPalette() {
    QPalette palette(raised, window);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, faint);
    }
    palette.setColor(QPalette::Base, window);
    palette.setColor(QPalette::AlternateBase, panel);
    palette.setColor(QPalette::ToolTipBase, raised);
    palette.setColor(QPalette::PlaceholderText, faint);
    palette.setColor(QPalette::Highlight, accent);
    palette.setColor(QPalette::HighlightedText, window);
    return palette;
}

}  // namespace

void apply(QApplication& application) {
    QApplication::setStyle("Fusion");
    QApplication::setPalette(darkPalette());
    QFont font = QApplication::font();
    font.setFamilies({"Inter", font.family()});
    font.setPixelSize(13);
    QApplication::setFont(font);
    QApplication::setWindowIcon(icon(Glyph::Reel, accent));

    QFile file(":/studio.qss");
    if (!file.open(QIODevice::ReadOnly)) return;
    QString sheet = QString::fromUtf8(file.readAll());
    for (const auto& [name, colour] : {std::pair{"@window", window},
                                       {"@panel", panel},
                                       {"@raised", raised},
                                       {"@line", line},
                                       {"@text", text},
                                       {"@muted", muted},
                                       {"@faint", faint},
                                       {"@accent", accent},
                                       {"@blue", blue},
                                       {"@green", green},
                                       {"@danger", danger}}) {
        sheet.replace(name, colour.name());
    }
    application.setStyleSheet(sheet);
}

QIcon icon(Glyph glyph, QColor colour) {
    QIcon result(render(glyph, colour));
    result.addPixmap(render(glyph, faint), QIcon::Disabled);
    return result;
}

QLabel* label(const QString& content, const char* role) {
    auto* result = new QLabel;
    result->setTextFormat(Qt::PlainText);
    result->setText(content);
    result->setProperty("role", role);
    return result;
}

QLabel* paragraph(const QString& content, const char* role) {
    QLabel* result = label(content, role);
    result->setWordWrap(true);
    result->setMinimumWidth(1);  // a long path must not widen its panel
    return result;
}

void setRole(QWidget* widget, const char* role) {
    if (widget->property("role") == role) return;
    widget->setProperty("role", role);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

QBoxLayout* makeCard(QFrame* frame, QBoxLayout* header) {
    frame->setProperty("role", "card");
    auto* layout = new QVBoxLayout(frame);
    layout->setContentsMargins(14, 10, 14, 10);
    layout->setSpacing(6);
    layout->addLayout(header);
    return layout;
}

}  // namespace reelsmith::theme
