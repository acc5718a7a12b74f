#include "app/pages/start/start_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "app/core/presets.h"
#include "app/pages/start/machine_card.h"
#include "app/pages/start/recent_card.h"
#include "widgets/common/command_link.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr std::chrono::seconds refreshInterval{2};
/// Asking for the devices starts an engine, which takes most of a second.
constexpr int refreshesPerDeviceCheck = 30;

}  // namespace

StartPage::StartPage(Machine* machine, Launcher* launcher, Navigator* navigator, QWidget* parent)
    : QScrollArea(parent),
      machine_(machine),
      launcher_(launcher),
      navigator_(navigator),
      recent_{new RecentCard(preferences::Recent::Runs, navigator),
              new RecentCard(preferences::Recent::Configs, navigator)} {
    auto* left = new QVBoxLayout;
    left->addWidget(makePresets(), 1);
    left->addWidget(new MachineCard(machine));
    auto* right = new QVBoxLayout;
    right->addWidget(recent_.front(), 2);
    right->addWidget(recent_.back(), 1);
    auto* columns = new QHBoxLayout;
    columns->addLayout(left, 1);
    columns->addLayout(right, 1);

    auto* middle = new QWidget;
    middle->setMaximumSize(1240, 760);
    auto* layout = new QVBoxLayout(middle);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(theme::gap);
    layout->addWidget(makeWelcome());
    layout->addLayout(columns, 1);
    auto* sheet = new QWidget;
    auto* centering = new QHBoxLayout(sheet);
    centering->setContentsMargins(2 * theme::gap, theme::gap, 2 * theme::gap, theme::gap);
    centering->addWidget(middle);
    setWidget(sheet);
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    connect(&timer_, &QTimer::timeout, this, &StartPage::refresh);
}

QWidget* StartPage::makeWelcome() {
    auto* words = new QVBoxLayout;
    words->setSpacing(2);
    words->addWidget(theme::label(tr("Train video models, and watch them learn."), "hero"));
    words->addWidget(theme::wrappedLabel(
        tr("Drop a folder of clips, a config or a run anywhere in this window."), "lead"));

    QPushButton* clips = theme::button("openClips", tr("Open your clips…"));
    clips->setIcon(theme::icon(theme::Glyph::Folder));
    connect(clips, &QPushButton::clicked, navigator_, &Navigator::openDataRequested);
    QPushButton* demo = theme::button("runDemo", tr("Train the demo"), "primary");
    demo->setIcon(theme::icon(theme::Glyph::Play, theme::onAccent));
    demo->setToolTip(
        tr("Teach a small model a new motion in a couple of minutes, with no GPU and no download"));
    demo->setEnabled(!presets().isEmpty());
    connect(demo, &QPushButton::clicked, this,
            [this] { navigator_->open(presets().front().file, [this] { launcher_->startNewRun(); }); });

    auto* welcome = new QWidget;
    auto* layout = new QHBoxLayout(welcome);
    layout->setContentsMargins(2, 10, 0, 10);
    layout->addLayout(words, 1);
    for (QPushButton* button : {clips, demo}) {
        button->setMinimumHeight(38);
        button->setIconSize({22, 16});
        layout->addWidget(button);
    }
    return welcome;
}

QWidget* StartPage::makePresets() {
    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("New config"), "title"));
    auto* card = new QFrame;
    QBoxLayout* layout = theme::makeCard(card, header);
    auto* rows = new QWidget;
    rows->setProperty("role", "sheet");
    auto* list = new QVBoxLayout(rows);
    list->setContentsMargins(0, 0, 0, 0);
    list->setSpacing(0);
    for (const bool demos : {false, true}) {
        for (const Preset& preset : presets()) {
            if (preset.isDemo != demos) continue;
            auto* row = new CommandLink(demos ? theme::Glyph::Film : theme::Glyph::Sliders, preset.title,
                                        preset.summary);
            row->setObjectName(pathToQt(preset.file.parent_path().filename() / preset.file.stem()));
            if (demos) row->setNote(tr("Demo"), theme::accent);
            connect(row, &CommandLink::clicked, this, [this, file = preset.file] { navigator_->open(file); });
            list->addWidget(row);
        }
    }
    list->addStretch();
    auto* scroll = new QScrollArea;
    scroll->setProperty("role", "sheet");
    scroll->setWidget(rows);
    scroll->setWidgetResizable(true);
    scroll->setFocusPolicy(Qt::NoFocus);
    scroll->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    scroll->setMinimumHeight(90);
    layout->addWidget(scroll, 1);
    return card;
}

void StartPage::refresh() {
    timer_.start(refreshInterval);
    for (RecentCard* card : std::as_const(recent_)) card->refresh();
    if (refreshes_++ % refreshesPerDeviceCheck == 0) machine_->refresh();
}

void StartPage::showEvent(QShowEvent* /*event*/) {
    refreshes_ = 0;
    timer_.start(0);  // once the window is up, and only if nothing has been opened over this page
}

void StartPage::hideEvent(QHideEvent* /*event*/) {
    timer_.stop();
}

}  // namespace reelsmith
