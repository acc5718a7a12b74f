#include "app/welcome_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "widgets/theme.h"

namespace reelsmith {
namespace {

QPushButton* buttonFor(QAction* action, const char* role = "") {
    auto* button = new QPushButton(action->text().remove('&'));
    button->setObjectName(action->objectName());
    button->setProperty("role", role);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    return button;
}

QFrame* choice(theme::Glyph glyph, const QString& title, const QString& text,
               const QList<QPushButton*>& buttons) {
    auto* picture = new QLabel;
    picture->setPixmap(theme::icon(glyph, theme::accent).pixmap(22, 22));
    auto* header = new QHBoxLayout;
    header->addWidget(picture);
    header->addWidget(theme::label(title, "title"), 1);

    auto* card = new QFrame;
    card->setFixedWidth(290);
    QBoxLayout* layout = theme::makeCard(card, header);
    layout->setContentsMargins(20, 20, 20, 20);
    layout->setSpacing(12);
    QLabel* words = theme::paragraph(text, "muted");
    words->setAlignment(Qt::AlignTop);
    layout->addWidget(words, 1);
    auto* row = new QHBoxLayout;
    for (QPushButton* button : buttons) row->addWidget(button);
    layout->addLayout(row);
    return card;
}

}  // namespace

WelcomePage::WelcomePage(const Actions& actions, QWidget* parent) : QWidget(parent) {
    auto* mark = new QLabel;
    mark->setPixmap(theme::icon(theme::Glyph::Reel, theme::accent).pixmap(72, 72));

    auto* cards = new QHBoxLayout;
    cards->setSpacing(16);
    cards->addStretch();
    cards->addWidget(choice(
        theme::Glyph::Play, tr("See it work"),
        tr("Teach a small model a new motion in a couple of minutes. It needs no GPU and no download."),
        {buttonFor(actions.demo, "primary")}));
    cards->addWidget(choice(
        theme::Glyph::Film, tr("Train on your clips"),
        tr("Fine-tune ModelScope text-to-video on a folder of clips, each with its caption in a text file."),
        {buttonFor(actions.newConfig)}));
    cards->addWidget(choice(
        theme::Glyph::Folder, tr("Go on with your work"),
        tr("Edit a config, or open a run's folder to watch, steer or continue it, wherever it was started."),
        {buttonFor(actions.openConfig), buttonFor(actions.openRun)}));
    cards->addStretch();

    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(10);
    layout->addStretch(2);
    layout->addWidget(mark, 0, Qt::AlignHCenter);
    layout->addWidget(theme::label("Reelsmith", "hero"), 0, Qt::AlignHCenter);
    layout->addWidget(theme::label(tr("Train video models, and watch them learn."), "lead"), 0,
                      Qt::AlignHCenter);
    layout->addSpacing(32);
    layout->addLayout(cards);
    layout->addStretch(3);
}

}  // namespace reelsmith
