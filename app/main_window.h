#pragma once

#include <QMainWindow>

#include "app/session.h"

class QLabel;

namespace reelsmith {

class PageStack;
class RunBar;

/// The studio's window: its menus, and the opening and saving of files.
class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(QWidget* parent = nullptr);

    /// A config or a run folder. A run that was being watched goes on unwatched.
    void open(const fs::path& path);

    Session* session() const { return session_; }

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    void makeMenusAndPages();
    void display();
    bool openWith(const std::function<void()>& load);
    bool save(bool askWhere);
    /// Offers to save unsaved edits. False if the user cancels.
    bool mayDiscardDraft();

    Session* session_;
    ConfigDraft* draft_;
    RunMonitor* monitor_;
    RunBar* bar_;
    PageStack* pages_;
    QLabel* location_;
    QList<QAction*> saveActions_;
};

}  // namespace reelsmith
