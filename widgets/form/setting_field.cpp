#include "widgets/form/setting_field.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QToolButton>
#include <QWheelEvent>

#include "trainer/base/errors.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {
namespace {

constexpr int shortEditorWidth = 130;

/// Scrolling the form must not change the value that passes under the pointer.
class ChoiceBox : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

TextList splitItems(const QString& text, QChar separator) {
    TextList items;
    for (const QString& item : text.split(separator)) {
        if (!item.trimmed().isEmpty()) items.push_back(item.trimmed().toStdString());
    }
    return items;
}

QString joined(const Entry& entry, const QString& separator) {
    if (const auto* text = std::get_if<std::string>(&entry)) return toQt(*text);
    QStringList items;
    for (const auto& item : std::get<TextList>(entry)) items << toQt(item).replace('\n', ' ').trimmed();
    return items.join(separator);
}

bool isTrue(const Setting& flag, const Entry& entry) {
    try {
        return std::get<bool>(flag.parse(entry));
    } catch (const BadInput&) {
        return false;  // and the error beside it says why
    }
}

}  // namespace

SettingField::SettingField(Setting setting, QWidget* parent)
    : QWidget(parent),
      setting_(std::move(setting)),
      editor_(makeEditor()),
      error_(theme::paragraph({}, "error")) {
    editor_->setObjectName(toQt(setting_.key));
    editor_->setAccessibleName(toQt(setting_.label));
    editor_->setAccessibleDescription(toQt(setting_.help));
    QLabel* name = theme::label(toQt(setting_.label));
    name->setToolTip(toQt(setting_.key + ": " + setting_.expectation()));
    error_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    error_->hide();

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(3);
    auto* row = new QHBoxLayout;
    if (setting_.isPath() || setting_.type == Type::Lines || setting_.type == Type::Text) {
        layout->addWidget(name);
    } else {
        row->addWidget(name, 1);
        if (setting_.type != Type::Flag) editor_->setFixedWidth(shortEditorWidth);
    }
    row->addWidget(editor_);
    if (setting_.isPath()) {
        auto* browse = new QToolButton;
        browse->setIcon(theme::icon(theme::Glyph::Folder));
        browse->setProperty("role", "small");
        browse->setToolTip(tr("Choose a folder"));
        browse->setAccessibleName(browse->toolTip());
        connect(browse, &QToolButton::clicked, this, &SettingField::browseRequested);
        row->addWidget(browse);
    }
    layout->addLayout(row);
    layout->addWidget(error_);
    layout->addWidget(theme::paragraph(toQt(setting_.help), "help"));
    setFocusProxy(editor_);
}

QWidget* SettingField::makeEditor() {
    const auto report = [this] { Q_EMIT edited(entry()); };
    if (setting_.type == Type::Flag) {
        auto* box = new QCheckBox;
        connect(box, &QCheckBox::toggled, this, report);
        return box;
    }
    if (setting_.type == Type::Choice) {
        auto* box = new ChoiceBox;
        for (const auto& choice : setting_.choices) box->addItem(toQt(choice));
        connect(box, &QComboBox::currentIndexChanged, this, report);
        return box;
    }
    if (setting_.type == Type::Lines) {
        auto* lines = new QPlainTextEdit;
        lines->setPlaceholderText(tr("One on each line"));
        lines->setTabChangesFocus(true);
        lines->setFixedHeight(130);
        connect(lines, &QPlainTextEdit::textChanged, this, report);
        return lines;
    }
    auto* line = new QLineEdit;
    connect(line, &QLineEdit::textChanged, this, report);
    return line;
}

Entry SettingField::entry() const {
    if (const auto* box = qobject_cast<QCheckBox*>(editor_)) return box->isChecked() ? "true" : "false";
    if (const auto* box = qobject_cast<QComboBox*>(editor_)) return box->currentText().toStdString();
    if (const auto* lines = qobject_cast<QPlainTextEdit*>(editor_))
        return splitItems(lines->toPlainText(), '\n');
    const QString text = qobject_cast<QLineEdit*>(editor_)->text();
    return setting_.isList() ? Entry(splitItems(text, ',')) : Entry(text.toStdString());
}

void SettingField::setEntry(const Entry& entry) {
    if (entry == this->entry()) return;  // leaves the cursor of someone who is typing alone
    const QSignalBlocker notAnEdit(this);
    if (auto* flag = qobject_cast<QCheckBox*>(editor_)) {
        flag->setChecked(isTrue(setting_, entry));
    } else if (auto* box = qobject_cast<QComboBox*>(editor_)) {
        box->setCurrentIndex(box->findText(joined(entry, " "), Qt::MatchFixedString));
    } else if (auto* lines = qobject_cast<QPlainTextEdit*>(editor_)) {
        lines->setPlainText(joined(entry, "\n"));
    } else {
        qobject_cast<QLineEdit*>(editor_)->setText(joined(entry, ", "));
    }
}

void SettingField::setError(const QString& message) {
    error_->setText(message);
    error_->setVisible(!message.isEmpty());
    theme::setRole(editor_, message.isEmpty() ? "" : "invalid");
}

QString SettingField::error() const {
    return error_->text();
}

}  // namespace reelsmith
