#include "app/window/document_controller.h"

#include <QApplication>
#include <QEvent>
#include <QMessageBox>
#include <QPushButton>
#include <QTimer>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "app/core/presets.h"
#include "app/window/import_dialog.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

using preferences::Recent;

constexpr std::chrono::milliseconds modalPollInterval{100};

bool hasChangedOnDisk(const ConfigDraft& draft) {
    try {
        return !draft.isAsSaved(readText(draft.file(), maxConfigBytes));
    } catch (const BadInput&) {
        std::error_code ignored;
        return fs::exists(draft.file(), ignored);
    }
}

fs::path recentFolder(Recent kind) {
    const auto paths = preferences::recent(kind);
    return paths.empty() ? fs::path() : paths.front().parent_path();
}

}  // namespace

DocumentController::DocumentController(Session* session, QWidget* window)
    : QObject(window),
      draft_(session->draft()),
      monitor_(session->monitor()),
      navigator_(session->navigator()),
      window_(window) {
    window->installEventFilter(this);
    connect(draft_, &ConfigDraft::changed, &reloadTask_, &AsyncTask::cancel);
    connect(navigator_, &Navigator::openRequested, this, &DocumentController::open);
    connect(navigator_, &Navigator::openConfigRequested, this, &DocumentController::showOpenConfigDialog);
    connect(navigator_, &Navigator::openDataRequested, this, &DocumentController::showOpenDataDialog);
    connect(navigator_, &Navigator::openRunRequested, this, &DocumentController::showOpenRunDialog);
    connect(navigator_, &Navigator::openUntitledRequested, this,
            [this](const std::string& text, const fs::path& file, bool* opened) {
                cancelOpen();
                *opened = apply(ConfigDocument{file, text, true});
            });
    connect(monitor_, &RunMonitor::runChanged, this, [this] {
        if (const RunFolder* run = monitor_->folder()) preferences::addRecent(Recent::Runs, run->root());
    });
}

void DocumentController::open(const fs::path& path, const std::function<void()>& onOpened) {
    load(path, loadDocument, tr("It could not be opened"), onOpened);
}

void DocumentController::cancelOpen() {
    openTask_.cancel();
    ++openId_;
    openingPath_.clear();
    Q_EMIT openingPathChanged();
}

void DocumentController::load(const fs::path& path, Loader loader, const QString& errorTitle,
                              const std::function<void()>& onOpened) {
    if (path.empty()) return;
    ++openId_;
    openingPath_ = path;
    openTask_.run([path, loader](const std::stop_token&) { return loader(path); },
                  [this, onOpened](const Document& document) { onLoaded(document, onOpened); },
                  [this, errorTitle](const QString& reason) {
                      cancelOpen();
                      showError(window_, errorTitle, reason);
                  });
    Q_EMIT openingPathChanged();
}

void DocumentController::onLoaded(const Document& document, const std::function<void()>& onOpened) {
    // A dialog such as "Save as" is about the current draft, which must not be replaced behind it.
    if (QApplication::activeModalWidget() != nullptr) {
        return QTimer::singleShot(modalPollInterval, this, [=, this, id = openId_] {
            if (id == openId_) onLoaded(document, onOpened);
        });
    }
    cancelOpen();
    runOrShowError(window_, tr("It could not be opened"), [&] {
        if (std::visit([this](const auto& each) { return apply(each); }, document) && onOpened) onOpened();
    });
}

bool DocumentController::replaceDraft(const ConfigDocument& config) {
    const bool wasModified = draft_->isModified();
    if (!maybeSave()) return false;
    // `config.text` was read before the question, so it is out of date if the answer saved over its file.
    const bool wasOverwritten = wasModified && !draft_->isModified() && draft_->file() == config.file;
    if (config.isUntitled) {
        draft_->openUntitled(config.text, config.file);
    } else if (!wasOverwritten) {
        draft_->open(config.text, config.file);
    }
    monitor_->detach();
    return true;
}

bool DocumentController::apply(const ConfigDocument& config) {
    if (!replaceDraft(config)) return false;
    if (!config.isUntitled) preferences::addRecent(Recent::Configs, config.file);
    navigator_->show(Page::Configure);
    return true;
}

bool DocumentController::apply(const RunDocument& run) {
    if (!replaceDraft(run.config)) return false;
    monitor_->watch(run.folder);
    navigator_->show(Page::Watch);
    return true;
}

// The dataset goes into the open config, unless that is a run's or names no recipe.
bool DocumentController::apply(const DatasetDocument& dataset) {
    const fs::path& path = dataset.path;
    const Schema* schema = draft_->parsed().schema;
    if (schema == nullptr || monitor_->folder() != nullptr) {
        const bool isPrompts =
            path.extension() == ".mdb" ||
            (path.extension() == ".txt" && schema != nullptr && !schema->info.takesClips());
        const Preset& preset = defaultPreset(isPrompts);
        const fs::path file = preset.file.parent_path() / (path.stem().string() + ".yaml");
        if (!replaceDraft({file, preset.text, true})) return false;
    }
    draft_->set("data.path", path.string());
    navigator_->show(Page::Data);
    return true;
}

bool DocumentController::apply(const ImportDocument& import) {
    auto* dialog = new ImportDialog(import.imported, window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, import] {
        const auto openConfig = [this, import] {
            navigator_->openUntitled(import.imported.yaml, import.file);
        };
        if (!import.imported.sources) return openConfig();
        openTask_.run(
            [sources = *import.imported.sources](const std::stop_token&) {
                sources.write();
                return true;
            },
            [openConfig](bool) { openConfig(); },
            [this](const QString& reason) {
                showError(window_, tr("The list of datasets was not saved"), reason);
            });
    });
    dialog->open();
    return false;
}

void DocumentController::showOpenConfigDialog() {
    open(askOpenFile(window_, tr("Open a config"), recentFolder(Recent::Configs),
                     tr("Configs (*.yaml *.yml);;All files (*)")));
}

void DocumentController::showImportDialog() {
    load(askOpenFile(window_, tr("Import another program's config"), {},
                     tr("Configs (*.yaml *.yml *.json *.toml *.sh);;All files (*)")),
         loadImportDocument, tr("It could not be imported"));
}

void DocumentController::showOpenDataDialog() {
    open(askFolder(window_, tr("Open a folder of clips")));
}

void DocumentController::showOpenRunDialog() {
    load(askFolder(window_, tr("Open a run folder"), recentFolder(Recent::Runs)), loadRunDocument,
         tr("It could not be opened"));
}

bool DocumentController::eventFilter(QObject* /*window*/, QEvent* event) {
    if (event->type() == QEvent::WindowActivate) reloadIfChanged();
    return false;
}

void DocumentController::reloadIfChanged() {
    if (draft_->file().empty() || draft_->isUntitled()) return;
    reloadTask_.run(
        [file = draft_->file()](const std::stop_token&) { return readText(file, maxConfigBytes); },
        [this](const std::string& content) {
            if (draft_->isAsSaved(content)) return;
            const QString name = pathToQt(draft_->file().filename());
            if (draft_->isModified())
                return navigator_->showMessage(tr("%1 has been changed by another program").arg(name));
            draft_->reload(content);
            navigator_->showMessage(tr("%1 has changed, and was read again").arg(name));
        },
        [](const QString&) {});  // the draft can still be saved
}

fs::path DocumentController::chooseSavePath(bool askWhere) {
    fs::path file = draft_->file();
    if (!askWhere && !draft_->isUntitled()) {
        if (!hasChangedOnDisk(*draft_)) return file;
        QMessageBox box(QMessageBox::Warning, tr("The file has changed"),
                        tr("%1 has been changed by another program. Saving over it loses those changes.")
                            .arg(pathToQt(file)),
                        QMessageBox::Cancel, window_);
        box.setTextFormat(Qt::PlainText);
        QPushButton* overwrite = box.addButton(tr("&Overwrite"), QMessageBox::DestructiveRole);
        overwrite->setObjectName("overwrite");
        QPushButton* saveAs = box.addButton(tr("Save &as…"), QMessageBox::AcceptRole);
        box.setDefaultButton(saveAs);
        box.exec();
        if (box.clickedButton() != saveAs) return box.clickedButton() == overwrite ? file : fs::path();
    }
    return askSavePath(window_, tr("Save config"), draft_->isUntitled() ? file.filename() : file,
                       tr("Configs (*.yaml *.yml)"));
}

bool DocumentController::save(bool askWhere) {
    const fs::path file = chooseSavePath(askWhere);
    const auto write = [&] {
        if (isRunRecord(file))
            throw BadInput("{} is the record of a run; choose another name", file.string());
        draft_->saveAs(file);
    };
    if (file.empty() || !runOrShowError(window_, tr("The config was not saved"), write)) return false;
    preferences::addRecent(Recent::Configs, draft_->file());
    navigator_->showMessage(tr("Saved %1").arg(pathToQt(file)));
    return true;
}

bool DocumentController::maybeSave() {
    if (!draft_->isModified()) return true;
    const auto answer =
        QMessageBox::question(window_, tr("Unsaved changes"), tr("Save your changes to the config?"),
                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(false));
}

}  // namespace reelsmith
