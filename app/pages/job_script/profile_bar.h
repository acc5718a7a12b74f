#pragma once

#include <QFrame>

#include "trainer/jobs/scripts/cluster_profiles.h"

class QComboBox;
class QLabel;
class QPushButton;

namespace reelsmith {

/// Chooses, saves and deletes cluster profiles. If their file cannot be read, it says why and leaves it
/// alone.
class ProfileBar : public QFrame {
    Q_OBJECT
public:
    explicit ProfileBar(QWidget* parent = nullptr);

    /// The options of the selected profile; empty if there is none.
    JobEntries currentEntries() const;
    /// The options that Save stores.
    void setFormEntries(JobEntries entries);
    /// Makes the next dialog open with the selected profile.
    void saveLastUsed();

Q_SIGNALS:
    void currentChanged();

private:
    std::string currentName() const;
    void reload();
    void askNameAndSave();
    void confirmAndDelete();
    void change(const QString& errorTitle, const std::function<void(ClusterProfiles&)>& edit);

    ClusterProfiles profiles_;
    JobEntries formEntries_;
    QComboBox* names_;
    QPushButton* save_;
    QPushButton* delete_;
    QLabel* errorLabel_;
};

}  // namespace reelsmith
