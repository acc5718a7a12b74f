#include "app/window/main_window.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QLabel>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QScreen>
#include <QStatusBar>

#include "app/core/launch/launcher.h"
#include "app/core/preferences.h"
#include "app/pages/ship/ship_card.h"
#include "app/window/document_controller.h"
#include "app/window/menus.h"
#include "app/window/open_indicator.h"
#include "app/window/page_stack.h"
#include "app/window/run_bar.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int noticeMilliseconds = 6000;

/// Empty unless it is one local file or folder.
fs::path droppedPath(const QDropEvent& event) {
    const QList<QUrl> urls = event.mimeData()->urls();
    return urls.size() == 1 ? toPath(urls.front().toLocalFile()) : fs::path();
}

}  // namespace

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent),
      session_(new Session(this)),
      documents_(new DocumentController(session_, this)),
      location_(theme::label({}, "help")) {
    auto* runBar = new RunBar(session_);
    auto* pages = new PageStack(session_);
    fillMenuBar(menuBar(), session_, documents_, runBar, pages);
    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(runBar);
    layout->addWidget(pages, 1);
    location_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    location_->setMinimumWidth(1);
    location_->setIndent(14);
    statusBar()->addWidget(location_, 1);
    auto* indicator = new OpenIndicator;
    statusBar()->addPermanentWidget(indicator);

    statusBar()->setSizeGripEnabled(false);
    setAcceptDrops(true);
    if (!restoreGeometry(preferences::value("window").toByteArray()))
        resize(QSize(1440, 900).boundedTo(screen()->availableSize()));

    connect(session_->draft(), &ConfigDraft::changed, this, &MainWindow::display);
    connect(session_->monitor(), &RunMonitor::statusChanged, this, &MainWindow::display);
    connect(session_->navigator(), &Navigator::messageRequested, this,
            [this](const QString& text) { statusBar()->showMessage(text, noticeMilliseconds); });
    connect(documents_, &DocumentController::openingPathChanged, indicator,
            [this, indicator] { indicator->setPath(documents_->openingPath()); });
    connect(indicator, &OpenIndicator::cancelRequested, documents_, &DocumentController::cancelOpen);
    session_->navigator()->show(Page::Start);
    setFocus();
    display();
}

void MainWindow::display() {
    const ConfigDraft* draft = session_->draft();
    const RunMonitor* monitor = session_->monitor();
    if (draft->file().empty()) return;
    setWindowTitle(pathToQt(draft->file().filename()) + "[*]");
    setWindowModified(draft->isModified());

    QString location =
        draft->isUntitled() ? tr("This config has not been saved to a file") : pathToQt(draft->file());
    if (const RunFolder* folder = monitor->folder())
        location = tr("Run folder: %1").arg(pathToQt(folder->root()));
    if (monitor->isActive()) location += tr("  ·  Training goes on if you close this window");
    location_->setText(location);

    // Saved on every change, since the window may be killed without a close event.
    const QString attached = monitor->isActive() ? pathToQt(monitor->folder()->root()) : QString();
    if (std::exchange(attached_, attached) != attached) preferences::setValue("attached", attached);
}

void MainWindow::open(const fs::path& path, const std::function<void()>& onOpened) {
    documents_->open(path, onOpened);
}

bool MainWindow::isOpening() const {
    return !documents_->openingPath().empty();
}

void MainWindow::reattach(const std::function<void()>& onOpened) {
    const fs::path run = toPath(preferences::value("attached").toString());
    if (run.empty()) return;
    preferences::setValue("attached", QString());
    open(run, onOpened);
}

bool MainWindow::confirmAbortTasks() {
    QStringList work;
    for (const ShipCard* card : findChildren<ShipCard*>()) work << card->runningTask();
    if (session_->launcher()->isChecking()) work << tr("A run is being checked, and has not started yet.");
    work.removeAll(QString());
    if (work.isEmpty()) return true;
    QMessageBox box(QMessageBox::Question, tr("Work is under way"),
                    tr("%1\n\nQuitting ends this, and keeps nothing of it.").arg(work.join('\n')),
                    QMessageBox::Cancel, this);
    box.setTextFormat(Qt::PlainText);
    QPushButton* quit = box.addButton(tr("Quit anyway"), QMessageBox::DestructiveRole);
    quit->setObjectName("quitAnyway");
    box.setDefaultButton(QMessageBox::Cancel);
    box.exec();
    return box.clickedButton() == quit;
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(confirmAbortTasks() && documents_->maybeSave());
    preferences::setValue("window", saveGeometry());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (droppedPath(*event).empty()) return;
    event->setDropAction(Qt::CopyAction);  // after a move, a file manager would delete it
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->accept();
    open(droppedPath(*event));
}

}  // namespace reelsmith
