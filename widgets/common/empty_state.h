#pragma once

#include <QWidget>

#include "widgets/theme/glyphs.h"

class QBoxLayout;
class QLabel;
class QPushButton;

namespace reelsmith {

/// The placeholder of an empty view: an icon, a title, a hint and buttons.
class EmptyState : public QWidget {
    Q_OBJECT
public:
    EmptyState(theme::Glyph glyph, const QString& title, const QString& hint, QWidget* parent = nullptr);

    void setText(const QString& title, const QString& hint);
    /// The first one is the primary button.
    QPushButton* addButton(const char* name, const QString& title);

private:
    QLabel* title_;
    QLabel* hint_;
    QBoxLayout* buttons_;
};

}  // namespace reelsmith
