#pragma once

#include "widgets/form/value_editor.h"

class QBoxLayout;
class QLabel;
class QToolButton;

namespace reelsmith {

enum class PathKind : uint8_t { Folder, File };

/// All that a field shows, beyond its setting's declaration.
struct FieldState {
    RawValue entry;
    bool written = false;  ///< the config has a line for it
    bool differsFromDefault = false;
    bool unsaved = false;
    bool fixedInOpenRun = false;
    QString warning;
    QString error;

    bool operator==(const FieldState&) const = default;
};

/// One setting's label, editor, help, marks and error. The editor's object name is the setting's key.
class SettingField : public QWidget {
    Q_OBJECT
public:
    explicit SettingField(Setting setting, QWidget* parent = nullptr);

    void display(const FieldState& state);

    const Setting& setting() const { return setting_; }
    const FieldState& state() const { return state_; }
    QString error() const { return state_.error; }
    /// The focusable widgets, in tab order.
    const QWidgetList& controls() const { return controls_; }

Q_SIGNALS:
    /// `typed` for a keystroke.
    void edited(const reelsmith::RawValue& entry, bool typed);
    void resetRequested();
    void browseRequested(reelsmith::PathKind kind);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void setupLayout();
    void addPickers(QBoxLayout* row);
    /// Creates `label` on first use.
    void showNote(QLabel*& label, const QString& text, const char* role);

    Setting setting_;
    FieldState state_;
    ValueEditor editor_;
    QWidgetList controls_;
    QLabel* name_;
    QToolButton* reset_;
    QLabel* error_ = nullptr;
    QLabel* warning_ = nullptr;
};

}  // namespace reelsmith
