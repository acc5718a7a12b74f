#pragma once

#include <QMainWindow>

#include "app/core/session.h"

class QLabel;

namespace reelsmith {

class DocumentController;

/// The studio's window. It restores its geometry and the run that it was watching.
class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(QWidget* parent = nullptr);

    /// See Navigator::open().
    void open(const fs::path& path, const std::function<void()>& onOpened = {});
    bool isOpening() const;
    /// Opens the run that was still training when the last window closed, if any.
    void reattach(const std::function<void()>& onOpened = {});
    Session* session() const { return session_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void display();
    /// Asks first if an export, a render or a check is running.
    bool confirmAbortTasks();

    Session* session_;
    DocumentController* documents_;
    QLabel* location_;
    QString attached_;
};

}  // namespace reelsmith
