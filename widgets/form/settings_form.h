#pragma once

#include <QScrollArea>
#include <QTimer>

#include "widgets/form/setting_field.h"

namespace reelsmith {

/// A field for each setting of a schema, in sections. Fields are created lazily, a screenful at a time.
class SettingsForm : public QScrollArea {
    Q_OBJECT
public:
    struct Section {
        QString title;
        bool hasError = false;
        bool operator==(const Section&) const = default;
    };

    explicit SettingsForm(QWidget* parent = nullptr);

    /// `states` has one for each of the schema's settings, by key.
    void display(const Schema& schema, std::map<std::string, FieldState> states);

    /// Without `advanced`, a setting is shown if it is basic, changed or invalid. A `search` shows the
    /// settings of any level whose key, label and help contain all its words. A field stays shown until the
    /// next call, so that a reset does not hide it.
    void setFilter(bool advanced, const QString& search);

    /// Those that have a field to show.
    const std::vector<Section>& sections() const { return sections_; }
    int hiddenCount() const;
    bool isShown(std::string_view key) const;
    void scrollToSection(const QString& title);
    /// Does nothing for a setting that is not shown.
    void scrollTo(std::string_view key);
    /// Shows the field whatever the filter, and gives it the focus.
    void reveal(std::string_view key);
    /// The key of the first shown field, or empty.
    std::string firstShown() const;

    /// Null for an unknown key.
    SettingField* field(std::string_view key);

Q_SIGNALS:
    void edited(const std::string& key, const reelsmith::RawValue& entry, bool typed);
    void resetRequested(const std::string& key);
    void browseRequested(const std::string& key, reelsmith::PathKind kind);
    void sectionsChanged();
    /// The section at the top of the view.
    void scrolledTo(const QString& title);

private:
    struct Row {
        const Setting* setting = nullptr;
        QString section;
        SettingField* field = nullptr;
        bool shown = false;
    };

    void build(const Schema& schema);
    bool matchesFilter(const Row& row) const;
    /// Creates at most `budget` of the missing fields, and defers the rest.
    void updateLayout(int budget);
    void makeField(Row& row);
    void updateTabOrder();
    void flushLayout();
    void reportPosition();
    std::ptrdiff_t indexOf(std::string_view key) const;

    const Schema* schema_ = nullptr;
    std::map<std::string, FieldState> states_;
    std::vector<Row> rows_;
    std::map<QString, QWidget*> groups_;  ///< by section: its heading, then its fields
    std::vector<Section> sections_;
    bool advanced_ = false;
    QStringList words_;
    QTimer deferredTimer_;
};

}  // namespace reelsmith
