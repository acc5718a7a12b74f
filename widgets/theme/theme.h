#pragma once

#include <QColor>
#include <QIcon>

#include <functional>

#include "widgets/theme/glyphs.h"

class QApplication;
class QBoxLayout;
class QFrame;
class QLabel;
class QLineEdit;
class QPushButton;
class QSyntaxHighlighter;
class QToolButton;

namespace reelsmith::theme {

enum class Mode : uint8_t { Dark, Light };

void apply(Mode mode);
Mode mode();
/// Calls `work` now, and after each change of mode for as long as `owner` lives.
void onChanged(QObject* owner, const std::function<void()>& work);
void onChanged(QSyntaxHighlighter* highlighter);

/// A colour for both modes. Call it when painting, to get the current mode's.
struct Color {
    QRgb dark;
    QRgb light;

    QColor operator()(int alpha = 255) const;
};

// resources/studio.qss refers to these as @window and so on, and to 15% of one on a panel as @accent/15.
inline constexpr Color window{0x12141a, 0xf2f3f7};
inline constexpr Color panel{0x1a1d26, 0xffffff};
inline constexpr Color raised{0x262b38, 0xeceef3};
inline constexpr Color line{0x2e3443, 0xd8dce5};
inline constexpr Color text{0xe6e9f0, 0x1b1f29};
inline constexpr Color muted{0x939cb0, 0x586176};
inline constexpr Color faint{0x687085, 0x8d95a7};
inline constexpr Color accent{0xffa24c, 0xc2560a};
inline constexpr Color onAccent{0x12141a, 0xffffff};
inline constexpr Color blue{0x6cb2ff, 0x1d6ccb};
inline constexpr Color green{0x5fd39c, 0x12805a};
inline constexpr Color violet{0xb99cff, 0x7747d1};
inline constexpr Color danger{0xff7b7b, 0xc72e35};

/// The colours that tell lines or runs apart, repeating after eight.
Color seriesColor(size_t index);

/// Sharp at any size, and in the colour of the mode in which it is painted.
QIcon icon(Glyph glyph, Color color = text);

/// A plain-text label. `role` selects a style in the style sheet.
QLabel* label(const QString& content, const char* role = "");
QLabel* wrappedLabel(const QString& content, const char* role = "");
/// `name` is the object's name.
QPushButton* button(const char* name, const QString& title, const char* role = "");
/// A small button with only an icon; `purpose` is its tool tip and its accessible name.
QToolButton* button(const char* name, Glyph glyph, const QString& purpose);
/// A line edit with a clear button, named "search" so that Edit > Find focuses it.
QLineEdit* searchField(const QString& accessibleName, const QString& placeholder);

/// Qt guesses whether a tool tip is rich text; this makes it show `content` literally.
QString plainToolTip(const QString& content);

/// Changes a widget's `role`, and repolishes it.
void setRole(QWidget* widget, const char* role);

/// Between cards, and around a page.
inline constexpr int gap = 10;

/// Makes `frame` a rounded panel. Returns its layout, which starts with `header`.
QBoxLayout* makeCard(QFrame* frame, QBoxLayout* header);

}  // namespace reelsmith::theme
