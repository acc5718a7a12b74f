#pragma once

#include <QWidget>

#include "widgets/theme/glyphs.h"

class QBoxLayout;
class QLabel;
class QPushButton;

namespace reelsmith {

/// Stands in the middle of a view that has nothing to show, and says how to change that.
class EmptyState : public QWidget {
    Q_OBJECT
public:
    EmptyState(theme::Glyph glyph, const QString& title, const QString& hint, QWidget* parent = nullptr);

    void setText(const QString& title, const QString& hint);
    /// The first one stands out.
    QPushButton* addButton(const char* name, const QString& title);

private:
    QLabel* title_;
    QLabel* hint_;
    QBoxLayout* buttons_;
};

}  // namespace reelsmith
