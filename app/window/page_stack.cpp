#include "app/window/page_stack.h"

#include <QActionGroup>
#include <QBoxLayout>
#include <QStackedWidget>
#include <QToolButton>

#include <array>

#include "app/pages/compare/compare_page.h"
#include "app/pages/configure/configure_page.h"
#include "app/pages/data/data_page.h"
#include "app/pages/launch/launch_page.h"
#include "app/pages/review/review_page.h"
#include "app/pages/ship/ship_page.h"
#include "app/pages/start/start_page.h"
#include "app/pages/watch/watch_page.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

using theme::Glyph;

struct PageInfo {
    const char* title;
    const char* toolTip;
    Glyph glyph;
};

QWidget* makePage(Page page, const Session& session) {
    ConfigDraft* draft = session.draft();
    const RunMonitor* monitor = session.monitor();
    Machine* machine = session.machine();
    Launcher* launcher = session.launcher();
    Navigator* navigator = session.navigator();
    switch (page) {
        case Page::Start: return new StartPage(machine, launcher, navigator);
        case Page::Data: return new DataPage(draft, navigator);
        case Page::Configure: return new ConfigurePage(draft, monitor, machine, navigator);
        case Page::Launch: return new LaunchPage(draft, monitor, machine, launcher, navigator);
        case Page::Watch: return new WatchPage(monitor, launcher, navigator);
        case Page::Review: return new ReviewPage(monitor, navigator);
        case Page::Compare: return new ComparePage(monitor, navigator);
        case Page::Ship: return new ShipPage(monitor, machine, launcher, navigator);
    }
    return nullptr;
}

/// In the order of Page.
constexpr std::array<PageInfo, 8> pageInfos{{
    {"Start", "Recent work, presets and this machine", Glyph::Home},
    {"Data", "The clips and their captions, or the prompts", Glyph::Grid},
    {"Configure", "The settings, as a form and as YAML", Glyph::Sliders},
    {"Launch", "Check what the run needs, then start or queue it", Glyph::Launch},
    {"Watch", "The run's metrics, previews and log", Glyph::Chart},
    {"Review", "Previews across steps and runs", Glyph::Film},
    {"Compare", "Several runs together", Glyph::Compare},
    {"Ship", "Try, branch or export a checkpoint", Glyph::Box},
}};

}  // namespace

PageStack::PageStack(Session* session, QWidget* parent)
    : QWidget(parent), session_(session), stack_(new QStackedWidget) {
    auto* sidebar = new QFrame;
    sidebar->setProperty("role", "side");
    auto* column = new QVBoxLayout(sidebar);
    column->setContentsMargins(5, 8, 6, 8);
    column->setSpacing(4);
    auto* group = new QActionGroup(this);
    for (int index = 0; const PageInfo& info : pageInfos) {
        QAction* action = group->addAction(tr(info.title));
        action->setCheckable(true);
        action->setShortcut(QKeySequence(QString("Ctrl+%1").arg(index + 1)));
        action->setToolTip(tr("%1 (%2)").arg(tr(info.toolTip), action->shortcut().toString()));
        action->setIconVisibleInMenu(false);
        connect(action, &QAction::triggered, this,
                [=] { session->navigator()->show(static_cast<Page>(index)); });
        addAction(action);

        auto* button = new QToolButton;
        button->setObjectName(names().at(index++) + "Page");
        button->setProperty("role", "rail");
        button->setDefaultAction(action);
        button->setToolButtonStyle(Qt::ToolButtonTextUnderIcon);
        button->setIconSize({20, 20});
        button->setFixedWidth(62);
        column->addWidget(button);
    }
    column->addStretch();

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(sidebar);
    layout->addWidget(stack_, 1);
    connect(session->navigator(), &Navigator::pageRequested, this, &PageStack::showPage);
}

QStringList PageStack::names() {
    QStringList result;
    for (const PageInfo& info : pageInfos) result << QString(info.title).toLower();
    return result;
}

void PageStack::showPage(Page page) {
    const auto index = static_cast<size_t>(page);
    if (!pages_.contains(page)) {
        pages_[page] = makePage(page, *session_);
        stack_->addWidget(pages_[page]);
    }
    current_ = page;
    stack_->setCurrentWidget(pages_[page]);
    for (size_t i = 0; QAction* action : actions()) {
        action->setIcon(theme::icon(pageInfos.at(i).glyph, i == index ? theme::accent : theme::muted));
        action->setChecked(i++ == index);
    }
}

}  // namespace reelsmith
