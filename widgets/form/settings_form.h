#pragma once

#include <QScrollArea>

#include <map>

#include "trainer/config/problem.h"
#include "widgets/form/setting_field.h"

namespace reelsmith {

/// A field for each setting of a schema, in sections.
class SettingsForm : public QScrollArea {
    Q_OBJECT
public:
    explicit SettingsForm(QWidget* parent = nullptr);

    /// A setting without an entry shows its default. Without a schema, the form is left disabled.
    void display(const Schema* schema, const std::map<std::string, Entry>& entries);

    /// Shows each problem at its field, and returns those that have none, or are about an unknown key.
    std::vector<Problem> showProblems(const std::vector<Problem>& problems);
    void revealFirstProblem();

    SettingField* field(std::string_view key) const;

Q_SIGNALS:
    void edited(const std::string& key, const reelsmith::Entry& entry);
    void browseRequested(const std::string& key);

private:
    void build(const Schema& schema);

    const Schema* schema_ = nullptr;
    std::vector<SettingField*> fields_;
};

}  // namespace reelsmith
