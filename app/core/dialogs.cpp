#include "app/core/dialogs.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>
#include <QRegularExpression>

#include <future>

#include "app/core/async/async_task.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr std::chrono::milliseconds startFolderTimeout{300};

/// QFileDialog stats its start folder on the GUI thread, so a worker tries that first.
QString responsiveOrHome(const fs::path& start) {
    if (start.empty()) return {};
    const auto answer = std::make_shared<std::promise<void>>();
    const std::future<void> answered = answer->get_future();
    AsyncTask probe;
    probe.run(
        [start, answer](const std::stop_token&) {
            const bool exists = QFileInfo::exists(pathToQt(start));
            answer->set_value();
            return exists;
        },
        [](bool) {}, [](const QString&) {});
    return answered.wait_for(startFolderTimeout) == std::future_status::ready ? pathToQt(start)
                                                                              : QDir::homePath();
}

}  // namespace

void showError(QWidget* parent, const QString& title, const QString& reason) {
    auto* box = new QMessageBox(QMessageBox::Warning, title, title + ":\n" + reason, QMessageBox::Ok, parent);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

bool runOrShowError(QWidget* parent, const QString& title, const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const std::exception& error) {
        showError(parent, title, toQt(error.what()));
        return false;
    }
}

QPushButton* askToConfirm(QWidget* parent, const QString& title, const QString& text, const char* name,
                          const QString& action) {
    auto* box = new QMessageBox(QMessageBox::Question, title, text, QMessageBox::Cancel, parent);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    QPushButton* button = box->addButton(action, QMessageBox::AcceptRole);
    button->setObjectName(name);
    box->setDefaultButton(button);
    box->open();
    return button;
}

fs::path askOpenFile(QWidget* parent, const QString& title, const fs::path& start, const QString& filter) {
    return toPath(QFileDialog::getOpenFileName(parent, title, responsiveOrHome(start), filter));
}

fs::path askFolder(QWidget* parent, const QString& title, const fs::path& start) {
    return toPath(QFileDialog::getExistingDirectory(parent, title, responsiveOrHome(start)));
}

fs::path askSavePath(QWidget* parent, const QString& title, const fs::path& suggestion,
                     const QString& filter) {
    QFileDialog dialog(parent, title, pathToQt(fs::absolute(suggestion)), filter);
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(pathToQt(suggestion.extension()));
    QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog, [&](const QString& chosen) {
        dialog.setDefaultSuffix(QRegularExpression(R"(\*\.(\w+))").match(chosen).captured(1));
    });
    return dialog.exec() == QDialog::Accepted ? toPath(dialog.selectedFiles().front()) : fs::path();
}

}  // namespace reelsmith
