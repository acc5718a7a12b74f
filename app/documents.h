#pragma once

#include "app/session.h"

namespace reelsmith {

/// Opens configs, datasets and runs into a session and saves its config, asking before edits are lost.
class Documents : public QObject {
    Q_OBJECT
public:
    Documents(Session* session, QWidget* window);

    /// Whichever `path` is. A run that was being watched goes on unwatched.
    void open(const fs::path& path);
    void askForConfig();
    void askForData();
    void askForRun();
    bool save(bool askWhere);
    /// Offers to save unsaved edits. False if the user cancels.
    bool mayDiscardDraft();

private:
    bool replaceDraft(const std::function<void()>& load);
    void openConfig(const fs::path& file);
    void openData(const fs::path& path);
    void openRun(const RunFolder& run);

    Session* session_;
    ConfigDraft* draft_;
    QWidget* window_;
};

}  // namespace reelsmith
