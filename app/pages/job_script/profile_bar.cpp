#include "app/pages/job_script/profile_bar.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QInputDialog>
#include <QLabel>
#include <QMessageBox>
#include <QPushButton>

#include "app/core/dialogs.h"
#include "trainer/base/errors.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

ProfileBar::ProfileBar(QWidget* parent)
    : QFrame(parent),
      names_(new QComboBox),
      save_(new QPushButton(tr("Save profile…"))),
      delete_(new QPushButton(tr("Delete"))),
      errorLabel_(theme::wrappedLabel({}, "banner")) {
    setProperty("role", "bar");
    names_->setObjectName("profile");
    names_->setAccessibleName(tr("Cluster profile"));
    names_->setFixedWidth(220);
    save_->setObjectName("saveProfile");
    save_->setToolTip(tr("Keep these fields under a name, for this dialog and for reelsmith job --profile"));
    delete_->setObjectName("deleteProfile");
    errorLabel_->setObjectName("profilesFault");
    errorLabel_->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* row = new QHBoxLayout;
    row->addWidget(theme::label(tr("Export script"), "title"), 1);
    row->addWidget(theme::label(tr("Cluster profile"), "muted"));
    row->addWidget(names_);
    row->addWidget(save_);
    row->addWidget(delete_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 10, 16, 10);
    layout->setSpacing(8);
    layout->addLayout(row);
    layout->addWidget(errorLabel_);

    reload();
    connect(names_, &QComboBox::activated, this, [this] {
        delete_->setEnabled(names_->currentIndex() > 0);
        Q_EMIT currentChanged();
    });
    connect(save_, &QPushButton::clicked, this, &ProfileBar::askNameAndSave);
    connect(delete_, &QPushButton::clicked, this, &ProfileBar::confirmAndDelete);
}

std::string ProfileBar::currentName() const {
    return names_->currentData().toString().toStdString();
}

JobEntries ProfileBar::currentEntries() const {
    return names_->currentIndex() > 0 ? profiles_.named(currentName()) : JobEntries();
}

void ProfileBar::setFormEntries(JobEntries entries) {
    formEntries_ = std::move(entries);
}

void ProfileBar::saveLastUsed() {
    if (currentName() == profiles_.lastUsed) return;
    change(tr("The choice of profile was not remembered"),
           [&](ClusterProfiles& profiles) { profiles.lastUsed = currentName(); });
}

void ProfileBar::reload() {
    QString errorString;
    try {
        profiles_ = readProfiles();
    } catch (const BadInput& error) {
        profiles_ = {};
        errorString = tr("Profiles cannot be used or saved until this file is mended or moved away. %1")
                          .arg(toQt(error.what()));
    }
    errorLabel_->setText(errorString);
    errorLabel_->setVisible(!errorString.isEmpty());
    names_->clear();
    names_->addItem(tr("None"));
    for (const auto& profile : profiles_.byName) {
        names_->addItem(toQt(profile.first), toQt(profile.first));
        if (profile.first == profiles_.lastUsed) names_->setCurrentIndex(names_->count() - 1);
    }
    names_->setEnabled(errorString.isEmpty());
    save_->setEnabled(errorString.isEmpty());
    delete_->setEnabled(names_->currentIndex() > 0);
}

void ProfileBar::change(const QString& errorTitle, const std::function<void(ClusterProfiles&)>& edit) {
    runOrShowError(window(), errorTitle, [&] { changeProfiles(edit); });
    reload();
}

void ProfileBar::askNameAndSave() {
    auto* question = new QInputDialog(this);
    question->setAttribute(Qt::WA_DeleteOnClose);
    question->setWindowTitle(tr("Save profile"));
    question->setLabelText(tr("A name for these fields. A profile that has it already is replaced."));
    question->setTextValue(toQt(currentName()));
    connect(question, &QInputDialog::textValueSelected, this, [this](const QString& name) {
        change(tr("The profile was not saved"), [&](ClusterProfiles& profiles) {
            profiles.lastUsed = name.trimmed().toStdString();
            profiles.keep(profiles.lastUsed, formEntries_);
        });
    });
    question->open();
}

void ProfileBar::confirmAndDelete() {
    auto* question = new QMessageBox(QMessageBox::Question, tr("Delete profile"),
                                     tr("Delete the profile %1?").arg(names_->currentText()),
                                     QMessageBox::Yes | QMessageBox::Cancel, this);
    question->setTextFormat(Qt::PlainText);
    question->setAttribute(Qt::WA_DeleteOnClose);
    connect(question->button(QMessageBox::Yes), &QAbstractButton::clicked, this, [this] {
        change(tr("The profile was not deleted"), [&](ClusterProfiles& profiles) {
            profiles.byName.erase(currentName());
            profiles.lastUsed.clear();
        });
    });
    question->open();
}

}  // namespace reelsmith
