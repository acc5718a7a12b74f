#pragma once

#include <QAbstractButton>

#include "widgets/theme/theme.h"

namespace reelsmith {

/// A row that can be clicked: an icon, a title, a line beneath it, and a note at the right.
class CommandLink : public QAbstractButton {
    Q_OBJECT
public:
    CommandLink(theme::Glyph glyph, QString title, QString detail, QWidget* parent = nullptr);

    void setNote(const QString& note, theme::Color color);
    const QString& note() const { return note_; }
    /// For a path, whose end matters most.
    void elideDetailAtStart() { elision_ = Qt::ElideLeft; }
    QSize sizeHint() const override { return {240, 46}; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    theme::Glyph glyph_;
    QString title_;
    QString detail_;
    QString note_;
    theme::Color noteColor_ = theme::muted;
    Qt::TextElideMode elision_ = Qt::ElideRight;
};

}  // namespace reelsmith
