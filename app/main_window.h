#pragma once

#include <QMainWindow>

#include "trainer/base/files.h"

class QLabel;
class QStackedWidget;

namespace reelsmith {

class ConfigDraft;
class RunMonitor;
class Workspace;

/// The studio's window: its menus, and the opening and saving of files.
class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(QWidget* parent = nullptr);

    /// A config or a run folder. A run that was being watched goes on unwatched.
    void open(const fs::path& path);

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    void makeMenusAndPages();
    void display();
    bool openWith(const std::function<void()>& load);
    bool save(bool askWhere);
    /// Offers to save unsaved edits. False if the user cancels.
    bool mayDiscardDraft();

    ConfigDraft* draft_;
    RunMonitor* monitor_;
    Workspace* workspace_;
    QStackedWidget* pages_;
    QLabel* location_;
    QList<QAction*> saveActions_;
};

}  // namespace reelsmith
