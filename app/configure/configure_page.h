#pragma once

#include <QFrame>

#include "app/session.h"

class QLabel;
class QPlainTextEdit;
class QTabWidget;

namespace reelsmith {

class SettingsForm;

/// Edits a draft as a form or as YAML, and shows its problems.
class ConfigurePage : public QFrame {
    Q_OBJECT
public:
    explicit ConfigurePage(Session* session, QWidget* parent = nullptr);

    void revealFirstProblem();

private:
    void display();
    void browse(const std::string& key);

    ConfigDraft* draft_;
    QTabWidget* tabs_;
    SettingsForm* form_;
    QPlainTextEdit* yaml_;
    QLabel* banner_;
};

}  // namespace reelsmith
