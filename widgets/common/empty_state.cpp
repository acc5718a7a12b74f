#include "widgets/common/empty_state.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "widgets/theme/theme.h"

namespace reelsmith {

EmptyState::EmptyState(theme::Glyph glyph, const QString& title, const QString& hint, QWidget* parent)
    : QWidget(parent),
      title_(theme::wrappedLabel(title, "title")),
      hint_(theme::wrappedLabel(hint, "muted")),
      buttons_(new QHBoxLayout) {
    auto* picture = new QLabel;
    theme::onChanged(picture, [=] { picture->setPixmap(theme::icon(glyph, theme::faint).pixmap(44)); });
    buttons_->setAlignment(Qt::AlignHCenter);

    auto* column = new QWidget;
    column->setMaximumWidth(460);
    auto* lines = new QVBoxLayout(column);
    lines->setSpacing(8);
    lines->addStretch(4);
    for (QLabel* label : {picture, title_, hint_}) {
        label->setAlignment(Qt::AlignHCenter);
        lines->addWidget(label);
    }
    lines->addSpacing(6);
    lines->addLayout(buttons_);
    lines->addStretch(5);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(column);
}

void EmptyState::setText(const QString& title, const QString& hint) {
    title_->setText(title);
    hint_->setText(hint);
}

QPushButton* EmptyState::addButton(const char* name, const QString& title) {
    QPushButton* button = theme::button(name, title, buttons_->isEmpty() ? "primary" : "");
    buttons_->addWidget(button);
    return button;
}

}  // namespace reelsmith
