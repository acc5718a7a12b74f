#pragma once

#include <QDialog>

#include "trainer/config/config.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QListWidget;

namespace reelsmith {

/// Asks for a setting and its values, and lists the resulting runs.
class SweepDialog : public QDialog {
    Q_OBJECT
public:
    /// Relative paths start from `base`. `gpus` is how many devices the config trains on.
    SweepDialog(Config config, fs::path base, size_t gpus, QWidget* parent);

    const std::vector<Config>& runs() const { return runs_; }
    bool spreads() const;

private:
    void display();

    Config config_;
    fs::path base_;
    std::vector<Config> runs_;
    QComboBox* setting_;
    QLabel* help_;
    QLineEdit* values_;
    QLabel* errorLabel_;
    QListWidget* list_;
    QCheckBox* spread_;
    QPushButton* accept_;
};

}  // namespace reelsmith
