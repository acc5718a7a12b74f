#pragma once

#include <QWidget>

#include "trainer/config/schema.h"

class QLabel;

namespace reelsmith {

/// One setting's label, editor, help and error. The editor's object name is the setting's key. It passes
/// on whatever is typed: the schema alone judges values.
class SettingField : public QWidget {
    Q_OBJECT
public:
    explicit SettingField(Setting setting, QWidget* parent = nullptr);

    const Setting& setting() const { return setting_; }
    void setEntry(const Entry& entry);
    /// Empty for none.
    void setError(const QString& message);
    QString error() const;

Q_SIGNALS:
    void edited(const reelsmith::Entry& entry);
    void browseRequested();

private:
    QWidget* makeEditor();
    Entry entry() const;

    Setting setting_;
    QWidget* editor_;
    QLabel* error_;
};

}  // namespace reelsmith
