#pragma once

#include <QFrame>

#include "app/core/async/async_task.h"
#include "app/core/config_draft.h"
#include "app/core/run_monitor.h"
#include "widgets/form/settings_form.h"

class QBoxLayout;
class QLabel;
class QLineEdit;
class QListWidget;
class QPushButton;

namespace reelsmith {

class EmptyState;

/// The draft as a form, with its search, levels and list of sections.
class FormPanel : public QFrame {
    Q_OBJECT
public:
    explicit FormPanel(ConfigDraft* draft, const RunMonitor* monitor, QWidget* parent = nullptr);

    void display();
    /// Ends any search, and gives the field the focus.
    void reveal(const std::string& key);
    SettingsForm* form() const { return form_; }

private:
    QBoxLayout* makeHeader();
    QBoxLayout* makeSidebar();
    void connectForm();
    void applyFilter();
    void listSections();
    void updateEmptyState();
    void readRun();
    void browse(const std::string& key, PathKind kind);

    const RunMonitor* monitor_;
    ConfigDraft* draft_;
    SettingsForm* form_;
    QLabel* recipe_;
    QLineEdit* search_;
    QPushButton* advanced_;
    QListWidget* sections_;
    QLabel* hiddenCountLabel_;
    QLabel* fixedLegend_;
    EmptyState* emptyState_;
    bool hasFields_ = false;  ///< the form shows this config, possibly its last valid state
    std::optional<Config> run_;
    int64_t generation_ = -1;  ///< of the engine that saved `run_`
    AsyncTask runTask_;
};

}  // namespace reelsmith
