#pragma once

#include "app/core/async/async_task.h"
#include "app/core/session.h"

namespace reelsmith {

/// Opens configs, datasets and runs into a session and saves its config, asking before edits are lost.
class DocumentController : public QObject {
    Q_OBJECT
public:
    DocumentController(Session* session, QWidget* window);

    /// Whichever `path` is. A run that was being watched goes on unwatched.
    void open(const fs::path& path);
    void showOpenConfigDialog();
    void showImportDialog();
    void showOpenDataDialog();
    void showOpenRunDialog();
    bool save(bool askWhere);
    /// Offers to save unsaved edits. False if the user cancels.
    bool maybeSave();

protected:
    bool eventFilter(QObject* window, QEvent* event) override;

private:
    /// Follows edits that another program has made to the config, unless there are unsaved ones here.
    void reloadIfChanged();
    /// Where to save, after asking if that would undo another program's edits. Empty if the user cancels.
    fs::path placeToSave(bool askWhere);
    bool replaceDraft(const std::function<void()>& load);
    void openConfig(const fs::path& file);
    void importFile(const fs::path& file);
    void openData(const fs::path& path);
    void openRun(const RunFolder& run);

    Session* session_;
    ConfigDraft* draft_;
    QWidget* window_;
    AsyncTask reading_;
};

}  // namespace reelsmith
