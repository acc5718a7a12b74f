#include "widgets/form/setting_field.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int shortEditorWidth = 140;
constexpr int markMargin = 20;

QString resetPurpose(const Setting& setting) {
    const QString defaultText = describe(setting.defaultValue.value_or(""));
    return defaultText.isEmpty() ? SettingField::tr("Reset %1").arg(toQt(setting.label))
                                 : SettingField::tr("Reset %1 to %2").arg(toQt(setting.label), defaultText);
}

}  // namespace

SettingField::SettingField(Setting setting, QWidget* parent)
    : QWidget(parent),
      setting_(std::move(setting)),
      editor_(ValueEditor::make(setting_,
                                [this](const RawValue& entry, bool typed) { Q_EMIT edited(entry, typed); })),
      controls_(editor_.controls),
      name_(theme::label(toQt(setting_.label))),
      reset_(theme::button("reset", theme::Glyph::Undo, resetPurpose(setting_))) {
    editor_.widget->setObjectName(toQt(setting_.key));
    editor_.widget->setAccessibleName(toQt(setting_.label));
    name_->setToolTip(theme::plainToolTip(toQt(setting_.key + ": " + setting_.expectation())));
    reset_->setProperty("role", "bare");
    QSizePolicy policy = reset_->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    reset_->setSizePolicy(policy);
    setupLayout();
    reset_->hide();
    controls_ << reset_;
    setFocusProxy(editor_.widget);
    connect(reset_, &QToolButton::clicked, this, [this] {
        setFocus();  // since the button is about to be hidden
        Q_EMIT resetRequested();
    });
}

/// A short editor goes beside its label and help, and a long one below them.
void SettingField::setupLayout() {
    auto* words = new QVBoxLayout;
    words->setSpacing(1);
    words->addWidget(name_);
    words->addWidget(theme::wrappedLabel(toQt(setting_.help), "help"));

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(markMargin, 6, 2, 6);
    layout->setSpacing(4);
    auto* row = new QHBoxLayout;
    row->setSpacing(3);
    if (setting_.isPath() || setting_.isList() || setting_.type == SettingType::Text) {
        layout->addLayout(words);
        row->addWidget(editor_.widget, 1);
    } else {
        row->addLayout(words, 1);
        row->addSpacing(14);
        row->addWidget(editor_.widget, 0, Qt::AlignTop);
        editor_.widget->setFixedWidth(shortEditorWidth);
        editor_.widget->setMinimumHeight(26);
    }
    if (setting_.hasPaths()) addPickers(row);
    row->addWidget(reset_, 0, Qt::AlignTop);
    layout->addLayout(row);
}

void SettingField::addPickers(QBoxLayout* row) {
    const auto add = [&](const char* name, theme::Glyph glyph, const QString& purpose, PathKind kind) {
        QToolButton* button = theme::button(name, glyph, purpose.arg(toQt(setting_.label)));
        connect(button, &QToolButton::clicked, this, [this, kind] { Q_EMIT browseRequested(kind); });
        row->addWidget(button, 0, setting_.isList() ? Qt::AlignTop : Qt::Alignment());
        controls_ << button;
    };
    if (setting_.isPathList())
        return add("pickFile", theme::Glyph::File, tr("%1: add a file"), PathKind::File);
    add("pickFolder", theme::Glyph::Folder, tr("%1: choose a folder"), PathKind::Folder);
    if (setting_.mayBeFile) add("pickFile", theme::Glyph::File, tr("%1: choose a file"), PathKind::File);
}

void SettingField::display(const FieldState& state) {
    const QSignalBlocker blocker(this);
    editor_.show(state.entry);
    if (std::exchange(state_, state) == state) return;

    reset_->setVisible(state.written && setting_.defaultValue);
    name_->setText(toQt(setting_.label) + (state.fixedInOpenRun ? " †" : ""));
    showNote(error_, state.error, "error");
    showNote(warning_, state.warning, "warning");
    if (!setting_.isList() && (error_ != nullptr))
        theme::setRole(editor_.widget, state.error.isEmpty() ? "" : "invalid");

    QStringList description{state.error, state.warning, toQt(setting_.help)};
    if (state.differsFromDefault) description << tr("Differs from the default.");
    if (state.unsaved) description << tr("Not saved.");
    if (state.fixedInOpenRun) description << tr("Cannot change in the open run.");
    controls_.front()->setAccessibleDescription(description.join(' ').trimmed());
    update();
}

void SettingField::showNote(QLabel*& label, const QString& text, const char* role) {
    if (label == nullptr && text.isEmpty()) return;
    if (label == nullptr) {
        label = theme::wrappedLabel({}, role);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);
        label->setFocusPolicy(Qt::NoFocus);
        layout()->addWidget(label);
    }
    label->setText(text);
    label->setVisible(!text.isEmpty());
}

void SettingField::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    if (state_.unsaved) {
        painter.setBrush(theme::accent());
        painter.drawRoundedRect(QRectF(1, 5, 3, height() - 10), 1.5, 1.5);
    }
    if (state_.differsFromDefault) {
        painter.setBrush(theme::blue());
        painter.drawEllipse(QPointF(12, name_->y() + name_->fontMetrics().height() / 2.0 + 0.5), 3, 3);
    }
}

}  // namespace reelsmith
