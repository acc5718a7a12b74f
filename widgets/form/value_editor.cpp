#include "widgets/form/value_editor.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDropEvent>
#include <QLineEdit>
#include <QMimeData>
#include <QWheelEvent>

#include "trainer/base/errors.h"
#include "widgets/common/qt_text.h"
#include "widgets/form/list_editor.h"

namespace reelsmith {
namespace {

using EditHandler = ValueEditor::EditHandler;

/// Scrolling the form must not change the value that passes under the pointer, nor take the focus.
class NoWheelComboBox : public QComboBox {
public:
    NoWheelComboBox() { setFocusPolicy(Qt::StrongFocus); }

protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

/// A file or folder that is dropped on it becomes its whole text.
class PathLineEdit : public QLineEdit {
protected:
    void dragEnterEvent(QDragEnterEvent* event) override { dragMoveEvent(event); }

    void dragMoveEvent(QDragMoveEvent* event) override {
        if (!event->mimeData()->urls().value(0).isLocalFile()) return QLineEdit::dragMoveEvent(event);
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }

    void dropEvent(QDropEvent* event) override {
        const QUrl file = event->mimeData()->urls().value(0);
        if (!file.isLocalFile()) return QLineEdit::dropEvent(event);
        setFocus();
        setText(file.toLocalFile());
        event->setDropAction(Qt::CopyAction);  // after a move, a file manager would delete it
        event->accept();
    }
};

ValueEditor flagEditor(const Setting& setting, const EditHandler& onEdited) {
    auto* box = new QCheckBox;
    QObject::connect(box, &QCheckBox::toggled, box,
                     [onEdited](bool on) { onEdited(on ? "true" : "false", false); });
    return {box, {box}, [box, &setting](const RawValue& entry) {
                box->setChecked(valueOf(setting, entry) == Value(true));
            }};
}

ValueEditor choiceEditor(const Setting& setting, const EditHandler& onEdited) {
    auto* box = new NoWheelComboBox;
    if (setting.type == SettingType::Flag) box->addItems({"false", "true"});
    for (const std::string& choice : setting.choices) box->addItem(toQt(choice));
    QObject::connect(box, &QComboBox::currentTextChanged, box,
                     [onEdited](const QString& text) { onEdited(text.toStdString(), false); });
    return {box, {box}, [box, &setting](const RawValue& entry) {
                const std::optional<Value> value = valueOf(setting, entry);
                const bool* flag = value ? std::get_if<bool>(&*value) : nullptr;  // which has other spellings
                box->setCurrentIndex(flag != nullptr ? static_cast<int>(*flag)
                                                     : box->findText(describe(entry), Qt::MatchFixedString));
            }};
}

ValueEditor listEditor(const Setting& setting, const EditHandler& onEdited) {
    auto* list = new ListEditor(toQt(setting.label), setting.type == SettingType::Words);
    if (setting.isPathList()) list->acceptFiles();
    QObject::connect(list, &ListEditor::edited, list,
                     [list, onEdited](bool typed) { onEdited(list->items(), typed); });
    return {list, list->controls(),
            [list, &setting](const RawValue& entry) { list->setItems(listItemsOf(setting, entry)); }};
}

ValueEditor lineEditor(const Setting& setting, const EditHandler& onEdited) {
    QLineEdit* line = setting.isPath() ? new PathLineEdit : new QLineEdit;
    line->setAcceptDrops(setting.isPath());
    QObject::connect(line, &QLineEdit::textChanged, line,
                     [onEdited](const QString& text) { onEdited(text.toStdString(), true); });
    return {line, {line}, [line](const RawValue& entry) {
                const QString text = describe(entry);
                if (text != line->text()) line->setText(text);  // keeps the cursor while typing
            }};
}

}  // namespace

ValueEditor ValueEditor::make(const Setting& setting, const EditHandler& onEdited) {
    if (setting.type == SettingType::Flag && setting.choices.empty()) return flagEditor(setting, onEdited);
    if (setting.type == SettingType::Flag || setting.type == SettingType::Choice)
        return choiceEditor(setting, onEdited);
    return setting.isList() ? listEditor(setting, onEdited) : lineEditor(setting, onEdited);
}

std::optional<Value> valueOf(const Setting& setting, const RawValue& entry) {
    try {
        return setting.parse(entry);
    } catch (const BadInput&) {
        return std::nullopt;  // the field shows the error
    }
}

TextList listItemsOf(const Setting& setting, const RawValue& entry) {
    if (const auto* items = std::get_if<TextList>(&entry)) return *items;
    return std::get<TextList>(valueOf(setting, entry).value_or(TextList()));
}

RawValue entryOf(const Setting& setting, const std::map<std::string, RawValue>& entries) {
    const auto written = entries.find(setting.key);
    return written != entries.end() ? written->second : setting.defaultValue.value_or("");
}

bool isEquivalent(const Setting& setting, const RawValue& a, const RawValue& b) {
    if (a == b) return true;
    const std::optional<Value> value = valueOf(setting, a);
    return value && value == valueOf(setting, b);
}

QString describe(const RawValue& entry) {
    if (const auto* text = std::get_if<std::string>(&entry)) return toQt(*text);
    QStringList items;
    for (const std::string& item : std::get<TextList>(entry)) items << toQt(item);
    return items.join(", ");
}

}  // namespace reelsmith
