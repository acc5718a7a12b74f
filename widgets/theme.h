#pragma once

#include <QColor>
#include <QIcon>

class QApplication;
class QBoxLayout;
class QFrame;
class QLabel;

namespace reelsmith::theme {

// resources/studio.qss refers to these as @window, @panel and so on.
inline constexpr QColor window{0x12, 0x14, 0x1a};
inline constexpr QColor panel{0x1a, 0x1d, 0x26};
inline constexpr QColor raised{0x26, 0x2b, 0x38};
inline constexpr QColor line{0x2e, 0x34, 0x43};
inline constexpr QColor text{0xe6, 0xe9, 0xf0};
inline constexpr QColor muted{0x93, 0x9c, 0xb0};
inline constexpr QColor faint{0x5a, 0x62, 0x75};
inline constexpr QColor accent{0xff, 0xa2, 0x4c};
inline constexpr QColor blue{0x6c, 0xb2, 0xff};
inline constexpr QColor green{0x5f, 0xd3, 0x9c};
inline constexpr QColor danger{0xff, 0x7b, 0x7b};

void apply(QApplication& application);

enum class Glyph : uint8_t { Play, Pause, Stop, Save, Film, Script, Folder, Reel };
QIcon icon(Glyph glyph, QColor colour = text);

/// A label that never reads its text as markup. `role` selects a style in the style sheet.
QLabel* label(const QString& content, const char* role = "");
QLabel* paragraph(const QString& content, const char* role = "");

/// Changes a widget's `role`, and has the style sheet follow.
void setRole(QWidget* widget, const char* role);

/// Makes `frame` a rounded panel. Returns its layout, which starts with `header`.
QBoxLayout* makeCard(QFrame* frame, QBoxLayout* header);

}  // namespace reelsmith::theme
