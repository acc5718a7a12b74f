#pragma once

#include "app/core/async/async_task.h"
#include "app/core/session.h"
#include "app/window/document.h"

namespace reelsmith {

/// Opens configs, datasets and runs into a session and saves its config, asking before edits are lost.
/// A path is read on a worker thread, and each open supersedes the one before.
class DocumentController : public QObject {
    Q_OBJECT
public:
    DocumentController(Session* session, QWidget* window);

    /// See Navigator::open(). A run that was being watched keeps training.
    void open(const fs::path& path, const std::function<void()>& onOpened = {});
    void cancelOpen();
    /// Empty unless an open is pending.
    const fs::path& openingPath() const { return openingPath_; }

    void showOpenConfigDialog();
    void showImportDialog();
    void showOpenDataDialog();
    void showOpenRunDialog();

    bool save(bool askWhere);
    /// Offers to save unsaved edits. False if the user cancels.
    bool maybeSave();

Q_SIGNALS:
    void openingPathChanged();

protected:
    bool eventFilter(QObject* window, QEvent* event) override;

private:
    using Loader = Document (*)(const fs::path&);

    void load(const fs::path& path, Loader loader, const QString& errorTitle,
              const std::function<void()>& onOpened = {});
    void onLoaded(const Document& document, const std::function<void()>& onOpened);
    // Each of these returns whether the document is open.
    bool apply(const ConfigDocument& config);
    bool apply(const RunDocument& run);
    bool apply(const DatasetDocument& dataset);
    bool apply(const ImportDocument& import);
    bool replaceDraft(const ConfigDocument& config);

    /// Picks up another program's edits to the config, unless there are unsaved ones here.
    void reloadIfChanged();
    /// Asks first if saving would overwrite another program's edits. Empty if the user cancels.
    fs::path chooseSavePath(bool askWhere);

    ConfigDraft* draft_;
    RunMonitor* monitor_;
    Navigator* navigator_;
    QWidget* window_;
    fs::path openingPath_;
    int openId_ = 0;  ///< changes when a pending open is superseded or cancelled
    AsyncTask openTask_;
    AsyncTask reloadTask_;
};

}  // namespace reelsmith
