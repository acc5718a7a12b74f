#pragma once

#include <QDialog>

#include "trainer/config/config.h"

class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace reelsmith {

class JobForm;
class ProfileBar;

/// Shows the job script for `config` as its options are edited, and saves it as an executable file.
class JobScriptDialog : public QDialog {
    Q_OBJECT
public:
    explicit JobScriptDialog(Config config, QWidget* parent = nullptr);

Q_SIGNALS:
    void saved(const QString& file);

private:
    QLayout* makePreview();
    void refresh();
    void copy();
    void save();

    Config config_;
    fs::path newFolder_;  ///< chosen once, so that the script saved is the one shown
    std::string script_;
    ProfileBar* profiles_;
    JobForm* form_;
    QLineEdit* runFolder_;
    QPlainTextEdit* preview_;
    QLabel* notes_;
    QLabel* usage_;
    QPushButton* copy_;
    QPushButton* save_;
};

}  // namespace reelsmith
