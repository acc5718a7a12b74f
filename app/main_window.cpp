#include "app/main_window.h"

#include <QCloseEvent>
#include <QFileDialog>
#include <QLabel>
#include <QMenuBar>
#include <QMessageBox>
#include <QScreen>
#include <QStackedWidget>
#include <QStatusBar>

#include "app/dialogs.h"
#include "app/page_stack.h"
#include "app/run_bar.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {
namespace {

constexpr int noticeMilliseconds = 6000;

fs::path shippedConfig(const char* name) {
    return fs::path(REELSMITH_CONFIGS) / name;
}

/// Whether `file` is the config.yaml of a run, which only that run's engine may write.
bool isRunRecord(const fs::path& file) {
    const RunFolder folder(fs::absolute(file).parent_path());
    return folder.holdsRun() && file.filename() == folder.config().filename();
}

}  // namespace

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent),
      session_(new Session(this)),
      draft_(session_->draft()),
      monitor_(session_->monitor()),
      bar_(new RunBar(session_)),
      pages_(new PageStack(session_)),
      location_(theme::label({}, "help")) {
    makeMenusAndPages();
    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(bar_);
    layout->addWidget(pages_, 1);
    location_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    location_->setMinimumWidth(1);
    location_->setIndent(14);
    statusBar()->addWidget(location_, 1);
    statusBar()->setSizeGripEnabled(false);
    resize(QSize(1440, 900).boundedTo(screen()->availableSize()));

    connect(draft_, &ConfigDraft::changed, this, &MainWindow::display);
    connect(monitor_, &RunMonitor::statusChanged, this, &MainWindow::display);
    connect(session_, &Session::openRequested, this, &MainWindow::open);
    connect(session_, &Session::unsavedRequested, this,
            [this](const std::string& text, const fs::path& file) {
                if (openWith([&] { draft_->openUnsaved(text, file); })) session_->show(Page::Configure);
            });
    session_->show(Page::Start);
    connect(session_, &Session::notice, this,
            [this](const QString& text) { statusBar()->showMessage(text, noticeMilliseconds); });
    display();
}

void MainWindow::makeMenusAndPages() {
    QMenu* file = menuBar()->addMenu(tr("&File"));
    const auto add = [&](const char* name, const QString& text, const QKeySequence& keys, auto work) {
        QAction* action = file->addAction(text, keys, this, work);
        action->setObjectName(name);
        return action;
    };
    add("newConfig", tr("&New config"), QKeySequence::New, [this] {
        openWith([&] { draft_->openCopy(shippedConfig("text2video/modelscope.yaml"), "untitled"); });
    });
    add("openConfig", tr("&Open config…"), QKeySequence::Open, [this] {
        open(toPath(QFileDialog::getOpenFileName(this, tr("Open config"), {},
                                                 tr("Configs (*.yaml *.yml);;All files (*)"))));
    });
    add("openRun", tr("Open &run…"), QKeySequence("Ctrl+Shift+O"),
        [this] { open(toPath(QFileDialog::getExistingDirectory(this, tr("Open a run folder")))); });

    add("openDemo", tr("Open the &demo"), {}, [this] { open(shippedConfig("demo/text2video.yaml")); });
    file->addSeparator();
    saveActions_ << add("saveConfig", tr("&Save config"), QKeySequence::Save, [this] {
        save(false);
    }) << add("saveConfigAs", tr("Save config &as…"), QKeySequence("Ctrl+Shift+S"), [this] { save(true); });
    file->addSeparator();
    add("quit", tr("&Quit"), QKeySequence("Ctrl+Q"), [this] { close(); });
    menuBar()->addMenu(tr("&Run"))->addActions(bar_->actions());
    menuBar()->addMenu(tr("&View"))->addActions(pages_->actions());
}

void MainWindow::display() {
    const bool isOpen = !draft_->file().empty();
    for (QAction* action : std::as_const(saveActions_)) action->setEnabled(isOpen);
    if (!isOpen) return;
    setWindowTitle(pathToQt(draft_->file().filename()) + "[*]");
    setWindowModified(draft_->isModified());

    QString location =
        draft_->isCopy() ? tr("This config has not been saved to a file") : pathToQt(draft_->file());
    if (const RunFolder* folder = monitor_->folder())
        location = tr("Run folder: %1").arg(pathToQt(folder->root()));
    if (monitor_->isActive()) location += tr("  ·  Training goes on if you close this window");
    location_->setText(location);
}

void MainWindow::open(const fs::path& path) {
    if (path.empty()) return;
    std::optional<RunFolder> run;
    const bool opened = openWith([&] {
        if (!fs::is_directory(path) && !isRunRecord(path)) return draft_->open(path);
        run.emplace(fs::is_directory(path) ? path : fs::absolute(path).parent_path()).expectRun();
        draft_->openCopy(run->config(), "run");
    });
    if (opened) session_->show(run ? Page::Watch : Page::Configure);
    if (opened && run) monitor_->watch(*run);
}

bool MainWindow::openWith(const std::function<void()>& load) {
    if (!mayDiscardDraft() || !attempt(this, tr("It could not be opened"), load)) return false;
    monitor_->detach();
    return true;
}

bool MainWindow::save(bool askWhere) {
    fs::path file = draft_->file();
    if (askWhere || draft_->isCopy()) {
        file = askSavePath(this, tr("Save config"), draft_->isCopy() ? file.filename() : file,
                           tr("Configs (*.yaml *.yml)"));
    }
    const auto write = [&] {
        if (isRunRecord(file))
            throw BadInput("{} is the record of a run; choose another name", file.string());
        draft_->saveAs(file);
    };
    if (file.empty() || !attempt(this, tr("The config was not saved"), write)) return false;
    statusBar()->showMessage(tr("Saved %1").arg(pathToQt(file)), noticeMilliseconds);
    return true;
}

bool MainWindow::mayDiscardDraft() {
    if (!draft_->isModified()) return true;
    const auto answer =
        QMessageBox::question(this, tr("Unsaved changes"), tr("Save your changes to the config?"),
                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(false));
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(mayDiscardDraft());
}

}  // namespace reelsmith
