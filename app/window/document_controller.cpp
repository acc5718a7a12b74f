#include "app/window/document_controller.h"

#include <QEvent>
#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>
#include <QRegularExpression>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "app/core/presets.h"
#include "app/window/import_dialog.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/prompts/prompt_dataset.h"
#include "trainer/dataset/scan/file_kind.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

using preferences::Recent;

/// Whether `file` is the config.yaml of a run, which only that run's engine may write.
bool isRunRecord(const fs::path& file) {
    const RunFolder folder(fs::absolute(file).parent_path());
    return folder.containsRun() && file.filename() == folder.config().filename();
}

/// The name of the config that a run was started from, as far as its folder tells.
std::string configNameOf(const RunFolder& run) {
    const QString name = pathToQt(run.root().filename()).remove(QRegularExpression(R"(-\d{8}-\d{6}.*)"));
    return name.isEmpty() ? "run" : toPath(name).string();
}

bool hasChangedOnDisk(const ConfigDraft& draft) {
    try {
        return !draft.isAsSaved(readText(draft.file(), maxConfigBytes));
    } catch (const BadInput&) {
        std::error_code absent;
        return fs::exists(draft.file(), absent);
    }
}

QString nearRecent(Recent kind) {
    const auto paths = preferences::recent(kind);
    return paths.empty() ? QString() : pathToQt(paths.front().parent_path());
}

}  // namespace

DocumentController::DocumentController(Session* session, QWidget* window)
    : QObject(window), session_(session), draft_(session->draft()), window_(window) {
    window->installEventFilter(this);
    connect(draft_, &ConfigDraft::changed, &reading_, &AsyncTask::cancel);
    connect(session, &Session::openRequested, this, &DocumentController::open);
    connect(session, &Session::openConfigRequested, this, &DocumentController::showOpenConfigDialog);
    connect(session, &Session::openDataRequested, this, &DocumentController::showOpenDataDialog);
    connect(session, &Session::openRunRequested, this, &DocumentController::showOpenRunDialog);
    connect(session, &Session::unsavedRequested, this, [this](const std::string& text, const fs::path& file) {
        if (replaceDraft([&] { draft_->openUntitled(text, file); })) session_->show(Page::Configure);
    });
    connect(session->monitor(), &RunMonitor::runChanged, this, [session] {
        if (const RunFolder* run = session->monitor()->folder())
            preferences::addRecent(Recent::Runs, run->root());
    });
}

void DocumentController::open(const fs::path& path) {
    if (path.empty()) return;
    runOrShowError(window_, tr("It could not be opened"), [&] {
        const fs::path whole = resolvePath((path / ".").string(), ".");
        if (!fs::exists(whole)) throw BadInput("{} does not exist", whole.string());
        if (RunFolder(whole).containsRun()) return openRun(RunFolder(whole));
        if (isRunRecord(whole)) return openRun(RunFolder(whole.parent_path()));
        const std::string extension = asciiLower(whole.extension());
        const bool isYaml = extension == ".yaml" || extension == ".yml";
        const bool isData = extension == ".mdb" || (!isYaml && fileKindOf(whole.string()) != FileKind::Other);
        if (fs::is_directory(whole) || isData) return openData(whole);
        isImportable(recipeImporters(), whole) ? importFile(whole) : openConfig(whole);
    });
}

bool DocumentController::replaceDraft(const std::function<void()>& load) {
    if (!maybeSave() || !runOrShowError(window_, tr("It could not be opened"), load)) return false;
    session_->monitor()->detach();
    return true;
}

void DocumentController::openConfig(const fs::path& file) {
    const bool isPreset = std::ranges::count(presets(), file, &Preset::file) > 0;
    if (!replaceDraft([&] { isPreset ? draft_->openCopy(file, file.stem()) : draft_->open(file); })) return;
    if (!isPreset) preferences::addRecent(Recent::Configs, file);
    session_->show(Page::Configure);
}

void DocumentController::importFile(const fs::path& file) {
    const ImportedConfig imported = importConfig(file);
    auto* dialog = new ImportDialog(imported, window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, file, yaml = imported.yaml] {
        session_->openUntitled(yaml, file.parent_path() / (file.stem().string() + "-imported.yaml"));
    });
    dialog->open();
}

// The data goes into the open config, unless that is a run's or cannot take it.
void DocumentController::openData(const fs::path& path) {
    const Schema* schema = draft_->parsed().schema;
    if (schema == nullptr || session_->monitor()->folder() != nullptr) {
        const bool arePrompts = path.extension() == ".mdb" ||
                                (path.extension() == ".txt" && schema != nullptr && takesPrompts(*schema));
        if (!replaceDraft([&] { draft_->openCopy(defaultPreset(arePrompts).file, path.stem()); })) return;
    }
    draft_->set("data.path", path.string());
    session_->show(Page::Data);
}

void DocumentController::openRun(const RunFolder& run) {
    const fs::path copy = run.root() / (configNameOf(run) + ".yaml");
    if (!replaceDraft([&] { draft_->openUntitled(readSavedConfig(recipeCatalog(), run.root()), copy); }))
        return;
    session_->monitor()->watch(run);
    session_->show(Page::Watch);
}

void DocumentController::showOpenConfigDialog() {
    open(toPath(QFileDialog::getOpenFileName(window_, tr("Open a config"), nearRecent(Recent::Configs),
                                             tr("Configs (*.yaml *.yml);;All files (*)"))));
}

void DocumentController::showImportDialog() {
    const fs::path file =
        toPath(QFileDialog::getOpenFileName(window_, tr("Import another program's config"), {},
                                            tr("Configs (*.yaml *.yml *.sh);;All files (*)")));
    if (!file.empty()) runOrShowError(window_, tr("It could not be imported"), [&] { importFile(file); });
}

void DocumentController::showOpenDataDialog() {
    open(toPath(QFileDialog::getExistingDirectory(window_, tr("Open a folder of clips"))));
}

void DocumentController::showOpenRunDialog() {
    const fs::path folder =
        toPath(QFileDialog::getExistingDirectory(window_, tr("Open a run folder"), nearRecent(Recent::Runs)));
    if (!folder.empty() &&
        runOrShowError(window_, tr("It could not be opened"), [&] { RunFolder(folder).expectRun(); }))
        open(folder);
}

bool DocumentController::eventFilter(QObject* /*window*/, QEvent* event) {
    if (event->type() == QEvent::WindowActivate) reloadIfChanged();
    return false;
}

void DocumentController::reloadIfChanged() {
    if (draft_->file().empty() || draft_->isUntitled()) return;
    reading_.run([file = draft_->file()](const std::stop_token&) { return readText(file, maxConfigBytes); },
                 [this](const std::string& content) {
                     if (draft_->isAsSaved(content)) return;
                     const QString name = pathToQt(draft_->file().filename());
                     if (draft_->isModified())
                         return session_->showMessage(tr("%1 has been changed by another program").arg(name));
                     draft_->reload(content);
                     session_->showMessage(tr("%1 has changed, and was read again").arg(name));
                 },
                 [](const QString&) {});  // what is on screen can still be saved
}

fs::path DocumentController::placeToSave(bool askWhere) {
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
        QPushButton* elsewhere = box.addButton(tr("Save &as…"), QMessageBox::AcceptRole);
        box.setDefaultButton(elsewhere);
        box.exec();
        if (box.clickedButton() != elsewhere) return box.clickedButton() == overwrite ? file : fs::path();
    }
    return askSavePath(window_, tr("Save config"), draft_->isUntitled() ? file.filename() : file,
                       tr("Configs (*.yaml *.yml)"));
}

bool DocumentController::save(bool askWhere) {
    const fs::path file = placeToSave(askWhere);
    const auto write = [&] {
        if (isRunRecord(file))
            throw BadInput("{} is the record of a run; choose another name", file.string());
        draft_->saveAs(file);
    };
    if (file.empty() || !runOrShowError(window_, tr("The config was not saved"), write)) return false;
    preferences::addRecent(Recent::Configs, draft_->file());
    session_->showMessage(tr("Saved %1").arg(pathToQt(file)));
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
