#pragma once

#include <QColor>

class QPainter;

namespace reelsmith::theme {

// clang-format off
enum class Glyph : uint8_t {
    Play, Pause, Stop, StepBack, StepForward, Save, Film, Script, Folder, File, Reel, Home, Grid, Sliders,
    Launch, Chart, Compare, Box, Search, Undo, Redo, Refresh, Plus, Minus, Close, Check, Up, Down, Warning,
    Chip, Clock, Branch, Wipe, Fit, Edit, Contrast
};
// clang-format on

/// Draws on a grid of 16 by 16.
void drawGlyph(QPainter& painter, Glyph glyph, const QColor& color);

}  // namespace reelsmith::theme
