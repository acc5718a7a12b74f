#include "widgets/theme/glyphs.h"

#include <QPainter>
#include <QPainterPath>

namespace reelsmith::theme {
namespace {

/// A glyph's outlines and its filled parts.
struct Drawing {
    QPainterPath strokes;
    QPainterPath solid;

    Drawing& line(const QList<QPointF>& points) {
        strokes.addPolygon(points);
        return *this;
    }
    Drawing& loop(const QList<QPointF>& points) {
        line(points).strokes.closeSubpath();
        return *this;
    }
    Drawing& frame(const QRectF& box, double radius = 1) {
        strokes.addRoundedRect(box, radius, radius);
        return *this;
    }
    Drawing& ring(QPointF center, double radius) {
        strokes.addEllipse(center, radius, radius);
        return *this;
    }
    Drawing& arc(const QRectF& box, double from, double degrees) {
        strokes.arcMoveTo(box, from);
        strokes.arcTo(box, from, degrees);
        return *this;
    }
    Drawing& fill(const QList<QPointF>& points) {
        solid.addPolygon(points);
        return *this;
    }
    Drawing& block(const QRectF& box) {
        solid.addRoundedRect(box, 1, 1);
        return *this;
    }
    Drawing& dot(QPointF center, double radius) {
        solid.addEllipse(center, radius, radius);
        return *this;
    }
    Drawing mirrored() const {
        const QTransform flip(-1, 0, 0, 1, 16, 0);
        return {flip.map(strokes), flip.map(solid)};
    }
};

Drawing reel() {
    Drawing d;
    d.dot({8, 8}, 7.5).dot({8, 8}, 0.8);
    for (int hole = 0; hole < 5; ++hole)
        d.dot(QPointF(8, 8) + QLineF::fromPolar(4.2, 90 + 72 * hole).p2(), 1.8);
    return d;
}

Drawing chip() {
    Drawing d;
    d.frame({3.5, 3.5, 9, 9}, 1.5).block({6.25, 6.25, 3.5, 3.5});
    for (const double along : {6.0, 10.0}) {
        for (const double from : {1.5, 12.5})
            d.line({{along, from}, {along, from + 2}}).line({{from, along}, {from + 2, along}});
    }
    return d;
}

Drawing halfDisc() {
    Drawing d;
    d.ring({8, 8}, 6).solid.moveTo(8, 2);
    d.solid.arcTo({2, 2, 12, 12}, 90, -180);
    return d;
}

Drawing drawing(Glyph glyph) {
    Drawing d;
    // clang-format off
    switch (glyph) {
        case Glyph::Play: return d.fill({{4, 2.5}, {13.5, 8}, {4, 13.5}});
        case Glyph::Pause: return d.block({3.5, 3, 3.25, 10}).block({9.25, 3, 3.25, 10});
        case Glyph::Stop: return d.block({3, 3, 10, 10});
        case Glyph::StepBack: return drawing(Glyph::StepForward).mirrored();
        case Glyph::StepForward: return d.fill({{3, 3.5}, {10, 8}, {3, 12.5}}).block({10.5, 3.5, 2.25, 9});
        case Glyph::Save: return d.line({{8, 2.5}, {8, 10}}).line({{5, 7}, {8, 10}, {11, 7}})
                                  .line({{2.5, 10.5}, {2.5, 13.5}, {13.5, 13.5}, {13.5, 10.5}});
        case Glyph::Film: return d.frame({1.5, 3, 13, 10}, 2).fill({{6.5, 5.5}, {10.5, 8}, {6.5, 10.5}});
        case Glyph::Script: return d.line({{2.5, 4}, {6.5, 8}, {2.5, 12}}).line({{8.5, 12}, {13.5, 12}});
        case Glyph::Folder: return d.loop({{2, 3.5}, {6, 3.5}, {7.5, 5.5}, {14, 5.5}, {14, 13}, {2, 13}});
        case Glyph::File: return d.loop({{3.5, 2}, {9, 2}, {12.5, 5.5}, {12.5, 14}, {3.5, 14}})
                                  .line({{6, 8}, {10, 8}}).line({{6, 11}, {10, 11}});
        case Glyph::Reel: return reel();
        case Glyph::Home: return d.loop({{2.5, 7}, {8, 2}, {13.5, 7}, {13.5, 13.5}, {10, 13.5}, {10, 9.5},
                                         {6, 9.5}, {6, 13.5}, {2.5, 13.5}});
        case Glyph::Grid: return d.frame({2, 2, 4.75, 4.75}).frame({9.25, 2, 4.75, 4.75})
                                  .frame({2, 9.25, 4.75, 4.75}).frame({9.25, 9.25, 4.75, 4.75});
        case Glyph::Sliders: return d.line({{2, 3.5}, {14, 3.5}}).line({{2, 8}, {14, 8}})
                                     .line({{2, 12.5}, {14, 12.5}})
                                     .dot({10.5, 3.5}, 1.9).dot({5, 8}, 1.9).dot({9, 12.5}, 1.9);
        case Glyph::Launch: return d.loop({{14, 2}, {10, 14}, {7, 9}, {2, 6}}).line({{14, 2}, {7, 9}});
        case Glyph::Chart: return d.line({{2, 2}, {2, 14}, {14, 14}})
                                   .line({{5, 3.5}, {7, 8.5}, {9.5, 7.5}, {11, 10.5}, {14, 11}});
        case Glyph::Compare: return d.ring({5.75, 8}, 4.25).ring({10.25, 8}, 4.25);
        case Glyph::Box: return d.loop({{8, 1.75}, {13.75, 4.75}, {13.75, 11.25}, {8, 14.25}, {2.25, 11.25},
                                        {2.25, 4.75}})
                                 .line({{2.25, 4.75}, {8, 7.75}, {13.75, 4.75}}).line({{8, 7.75}, {8, 14.25}});
        case Glyph::Search: return d.ring({7, 7}, 4.25).line({{10.25, 10.25}, {13.5, 13.5}});
        case Glyph::Undo: return d.line({{5.5, 2.5}, {2.5, 5.5}, {5.5, 8.5}}).line({{2.5, 5.5}, {9.5, 5.5}})
                                  .arc({5.75, 5.5, 7.5, 7.5}, 90, -180).line({{9.5, 13}, {6, 13}});
        case Glyph::Redo: return drawing(Glyph::Undo).mirrored();
        case Glyph::Refresh: return d.arc({2.75, 2.75, 10.5, 10.5}, 30, 300)
                                     .line({{13.25, 2.25}, {13.25, 5.75}, {9.75, 5.75}});
        case Glyph::Plus: return d.line({{8, 3}, {8, 13}}).line({{3, 8}, {13, 8}});
        case Glyph::Minus: return d.line({{3, 8}, {13, 8}});
        case Glyph::Close: return d.line({{4, 4}, {12, 12}}).line({{12, 4}, {4, 12}});
        case Glyph::Check: return d.line({{3, 8.5}, {6.5, 12}, {13, 4.5}});
        case Glyph::Up: return d.line({{3.5, 10.5}, {8, 5.5}, {12.5, 10.5}});
        case Glyph::Down: return d.line({{3.5, 5.5}, {8, 10.5}, {12.5, 5.5}});
        case Glyph::Warning: return d.loop({{8, 2}, {14.5, 13.5}, {1.5, 13.5}}).line({{8, 6.5}, {8, 9}})
                                     .dot({8, 11.25}, 0.85);
        case Glyph::Chip: return chip();
        case Glyph::Clock: return d.ring({8, 8}, 6).line({{8, 4.75}, {8, 8}, {10.5, 9.5}});
        case Glyph::Branch: return d.ring({4.5, 3.5}, 1.6).ring({4.5, 12.5}, 1.6).ring({11.5, 4.5}, 1.6)
                                    .line({{4.5, 5.25}, {4.5, 10.75}}).arc({-2.5, 3, 14, 6.5}, 0, -90);
        case Glyph::Wipe: return d.frame({1.5, 3.5, 13, 9}, 1.5).line({{8, 1.5}, {8, 14.5}})
                                  .block({1.5, 3.5, 6.5, 9});
        case Glyph::Fit: return d.line({{2.5, 6}, {2.5, 2.5}, {6, 2.5}}).line({{10, 2.5}, {13.5, 2.5}, {13.5, 6}})
                                 .line({{13.5, 10}, {13.5, 13.5}, {10, 13.5}})
                                 .line({{6, 13.5}, {2.5, 13.5}, {2.5, 10}});
        case Glyph::Edit: return d.loop({{2.5, 13.5}, {3.25, 10}, {11, 2.25}, {13.75, 5}, {6, 12.75}});
        case Glyph::Contrast: return halfDisc();
    }
    // clang-format on
    return d;
}

}  // namespace

void drawGlyph(QPainter& painter, Glyph glyph, const QColor& color) {
    const Drawing parts = drawing(glyph);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.strokePath(parts.strokes, QPen(color, 1.4, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.fillPath(parts.solid, color);
}

}  // namespace reelsmith::theme
