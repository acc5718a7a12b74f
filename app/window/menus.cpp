#include "app/window/menus.h"

#include <QActionGroup>
#include <QApplication>
#include <QDesktopServices>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QUndoGroup>

#include "app/core/preferences.h"
#include "app/core/presets.h"
#include "app/window/document_controller.h"
#include "app/window/page_stack.h"
#include "app/window/run_bar.h"
#include "trainer/base/installation.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

using preferences::Recent;

QString tr(const char* text) {
    return QObject::tr(text);
}

QAction* add(QMenu* menu, const char* name, const QString& text, const QKeySequence& keys,
             const std::function<void()>& work) {
    QAction* action = menu->addAction(text, keys, menu, work);
    action->setObjectName(name);
    return action;
}

void listRecent(QMenu* menu, DocumentController* documents) {
    menu->clear();
    for (const Recent kind : {Recent::Runs, Recent::Configs}) {
        std::vector<fs::path> paths = preferences::recent(kind);
        paths.resize(std::min<size_t>(paths.size(), 8));
        for (const fs::path& path : paths)
            menu->addAction(pathToQt(path).replace('&', "&&"), menu, [=] { documents->open(path); });
        menu->addSeparator();
    }
    if (menu->isEmpty()) menu->addAction(tr("Nothing yet"))->setEnabled(false);
}

void fillFile(QMenu* menu, Session* session, DocumentController* documents) {
    QMenu* newMenu = menu->addMenu(tr("&New config"));
    for (const Preset& preset : presets()) {
        QAction* action =
            newMenu->addAction(preset.isDemo ? tr("Demo: %1").arg(preset.title) : preset.title, newMenu,
                               [documents, file = preset.file] { documents->open(file); });
        action->setStatusTip(preset.summary);
        if (!preset.isDemo && &preset == &defaultPreset()) action->setShortcut(QKeySequence::New);
    }
    add(menu, "openConfig", tr("&Open config…"), QKeySequence::Open,
        [=] { documents->showOpenConfigDialog(); });
    add(menu, "openData", tr("Open &clips…"), QKeySequence("Ctrl+D"),
        [=] { documents->showOpenDataDialog(); });
    add(menu, "openRun", tr("Open &run…"), QKeySequence("Ctrl+Shift+O"),
        [=] { documents->showOpenRunDialog(); });
    add(menu, "importConfig", tr("&Import config…"), QKeySequence("Ctrl+I"),
        [=] { documents->showImportDialog(); });
    QMenu* recent = menu->addMenu(tr("Open r&ecent"));
    QObject::connect(recent, &QMenu::aboutToShow, recent, [=] { listRecent(recent, documents); });
    menu->addSeparator();
    QAction* save =
        add(menu, "saveConfig", tr("&Save config"), QKeySequence::Save, [=] { documents->save(false); });
    QAction* saveAs = add(menu, "saveConfigAs", tr("Save config &as…"), QKeySequence("Ctrl+Shift+S"),
                          [=] { documents->save(true); });
    QAction* reveal = add(menu, "showRunFolder", tr("Show the run's &folder"), {}, [=] {
        QDesktopServices::openUrl(QUrl::fromLocalFile(pathToQt(session->monitor()->folder()->root())));
    });
    menu->addSeparator();
    add(menu, "quit", tr("&Quit"), QKeySequence("Ctrl+Q"), [=] { menu->parentWidget()->window()->close(); });

    const auto update = [=] {
        for (QAction* action : {save, saveAs}) action->setEnabled(!session->draft()->file().empty());
        reveal->setEnabled(session->monitor()->folder() != nullptr);
    };
    QObject::connect(session->draft(), &ConfigDraft::changed, menu, update);
    QObject::connect(session->monitor(), &RunMonitor::runChanged, menu, update);
    update();
}

// A page names its own undo stack "undo", and its search field "search".
void fillEdit(QMenu* menu, Session* session, PageStack* pages) {
    auto* undoGroup = new QUndoGroup(menu);
    for (const bool undo : {true, false}) {
        QAction* action = undo ? undoGroup->createUndoAction(menu, tr("&Undo"))
                               : undoGroup->createRedoAction(menu, tr("&Redo"));
        action->setObjectName(undo ? "undoEdit" : "redoEdit");
        action->setShortcuts(undo ? QKeySequence::Undo : QKeySequence::Redo);
        menu->addAction(action);
    }
    menu->addSeparator();
    const auto forward = [&](const char* slot, const QString& text, QKeySequence::StandardKey keys) {
        add(menu, slot, text, keys, [slot] {
            QWidget* editor = QApplication::focusWidget();
            if (editor != nullptr && editor->metaObject()->indexOfSlot(QByteArray(slot).append("()")) >= 0)
                QMetaObject::invokeMethod(editor, slot);
        })->setShortcutContext(Qt::WidgetShortcut);  // the editors handle these keys themselves
    };
    forward("cut", tr("Cu&t"), QKeySequence::Cut);
    forward("copy", tr("&Copy"), QKeySequence::Copy);
    forward("paste", tr("&Paste"), QKeySequence::Paste);
    forward("selectAll", tr("Select &all"), QKeySequence::SelectAll);
    menu->addSeparator();
    QAction* find = add(menu, "find", tr("&Find"), QKeySequence::Find, [pages] {
        const auto fields = pages->currentWidget()->findChildren<QLineEdit*>("search");
        const auto shown = std::ranges::find_if(fields, &QWidget::isVisible);
        QLineEdit* field = shown != fields.end() ? *shown : fields.front();
        field->setFocus(Qt::ShortcutFocusReason);
        field->selectAll();
    });
    QObject::connect(session->navigator(), &Navigator::pageRequested, menu, [=](Page page) {
        auto* pageStack = pages->currentWidget()->findChild<QUndoStack*>("undo");
        // Elsewhere, Ctrl+Z would change the config out of sight.
        const bool showsConfig = page == Page::Configure || page == Page::Launch;
        QUndoStack* undoStack = showsConfig ? session->draft()->undoStack() : pageStack;
        if (undoStack != nullptr) undoGroup->addStack(undoStack);
        undoGroup->setActiveStack(undoStack);
        find->setEnabled(pages->currentWidget()->findChild<QLineEdit*>("search") != nullptr);
    });
}

void fillView(QMenu* menu, PageStack* pages) {
    menu->addActions(pages->actions());
    menu->addSeparator();
    auto* modes = new QActionGroup(menu);
    for (const theme::Mode mode : {theme::Mode::Dark, theme::Mode::Light}) {
        const char* name = mode == theme::Mode::Dark ? "dark" : "light";
        QAction* action =
            add(menu, name, mode == theme::Mode::Dark ? tr("&Dark theme") : tr("&Light theme"), {}, [=] {
                theme::apply(mode);
                preferences::setValue("theme", name);
            });
        action->setCheckable(true);
        modes->addAction(action)->setChecked(mode == theme::mode());
    }
    menu->addSeparator();
    add(menu, "fullScreen", tr("&Full screen"), QKeySequence("F11"),
        [pages] { pages->window()->setWindowState(pages->window()->windowState() ^ Qt::WindowFullScreen); });
}

void fillHelp(QMenu* menu) {
    add(menu, "manual", tr("&Manual"), QKeySequence::HelpContents,
        [] { QDesktopServices::openUrl(QUrl::fromLocalFile(pathToQt(sharedFolder("docs") / "studio.md"))); });
    add(menu, "about", tr("&About Reelsmith"), {}, [menu] {
        QMessageBox::about(menu->parentWidget(), tr("About Reelsmith"),
                           tr("Reelsmith %1\nA workstation for training video models.\n\nFree software under "
                              "the GNU GPL, version 3 or later.")
                               .arg(QApplication::applicationVersion()));
    });
}

}  // namespace

void fillMenuBar(QMenuBar* bar, Session* session, DocumentController* documents, RunBar* runBar,
                 PageStack* pages) {
    fillFile(bar->addMenu(tr("&File")), session, documents);
    fillEdit(bar->addMenu(tr("&Edit")), session, pages);
    fillView(bar->addMenu(tr("&View")), pages);
    bar->addMenu(tr("&Run"))->addActions(runBar->actions());
    fillHelp(bar->addMenu(tr("&Help")));
}

}  // namespace reelsmith
