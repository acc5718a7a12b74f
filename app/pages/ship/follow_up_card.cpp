#include "app/pages/ship/follow_up_card.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

#include "app/core/engine_call.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

QWidget* createFollowUpEditor(const Setting& input) {
    if (input.isPath()) {
        auto* path = new QLineEdit;
        path->setPlaceholderText(FollowUpCard::tr("%1 to start from, if any").arg(toQt(input.label)));
        return path;
    }
    auto* number = new QSpinBox;
    number->setRange(static_cast<int>(input.min), static_cast<int>(input.max));
    number->setValue(toQt(std::get<std::string>(input.defaultValue.value_or(""))).toInt());
    number->setSuffix(' ' + toQt(input.label).toLower());
    number->setButtonSymbols(QSpinBox::NoButtons);
    return number;
}

/// A relative path starts from `base`.
Value followUpEditorValue(const QWidget* editor, const fs::path& base) {
    if (const auto* number = qobject_cast<const QSpinBox*>(editor)) return int64_t{number->value()};
    const std::string path = qobject_cast<const QLineEdit*>(editor)->text().trimmed().toStdString();
    return path.empty() || hasScheme(path) ? path : absolutePathFrom(path, base).string();
}

}  // namespace

FollowUpCard::FollowUpCard(Launcher* launcher, Navigator* navigator)
    : ShipCard("followUp", tr("Start the next run"), tr("Start"), true),
      launcher_(launcher),
      navigator_(navigator),
      summary_(theme::wrappedLabel({}, "help")),
      editorRow_(new QHBoxLayout) {
    body()->addWidget(summary_);
    auto* row = new QHBoxLayout;
    row->addLayout(editorRow_, 1);
    addActionRow(row);
    hide();
}

void FollowUpCard::updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) {
    const std::optional<Config>& config = checkpoint.config;
    followUp_ =
        config && config->info().followUp != nullptr ? config->info().followUp(*config) : std::nullopt;
    setVisible(followUp_.has_value());
    if (isOtherRun || !followUp_) qDeleteAll(std::exchange(editors_, {}));
    if (!followUp_ || !editors_.empty()) return;
    setTitle(toQt(followUp_->title));
    summary_->setText(toQt(followUp_->summary));
    for (const Setting& input : followUp_->inputs) {
        QWidget* editor = createFollowUpEditor(input);
        editor->setObjectName(toQt("followUp." + input.key));
        editor->setAccessibleName(toQt(input.label));
        editor->setToolTip(theme::plainToolTip(toQt(input.help)));
        editorRow_->addWidget(editor, input.isPath() ? 1 : 0);
        editors_ << editor;
    }
    // Widgets that are added late would come last in the window's tab order.
    QWidget* previous = button();
    for (QWidget* editor : editors_) setTabOrder(std::exchange(previous, editor), editor);
    setTabOrder(previous, button());
}

// The new run starts from an export: the first run may prune its checkpoint, which also lacks frozen weights.
void FollowUpCard::start(const SelectedCheckpoint& checkpoint) {
    if (!followUp_) return;
    const fs::path run = checkpoint.run.root();
    const fs::path parent = run.parent_path();
    FollowUp next = *followUp_;
    if (next.config.text("output.path").empty())
        next.config = next.config.with("output.path", parent.string());
    for (qsizetype i = 0; const Setting& input : next.inputs)
        next.config = next.config.with(input.key, followUpEditorValue(editors_.at(i++), parent));

    const std::string step = std::to_string(checkpoint.info.step);
    TextList arguments{"export", run, "--step", step, "--precision", "fp32"};
    for (const std::string& assignment : next.exportOverrides) arguments.push_back("--set=" + assignment);
    runTask(
        tr("Exporting step %1…").arg(checkpoint.info.step),
        [=](const std::stop_token& stop) {
            const fs::path folder =
                timestampedPath(parent, fmt::format("{}-model-{}", run.filename().string(), step));
            runEngineInto(folder, arguments, stop);
            return next.config.with(next.weightsKey, folder.string()).toYaml();
        },
        [this, file = parent / next.fileName](const std::string& yaml) { launch(yaml, file); });
}

void FollowUpCard::launch(const std::string& yaml, const fs::path& file) {
    if (!navigator_->openUntitled(yaml, file))
        return setStatus(tr("The new run was not started, so that your edits stay."), "warning");
    launcher_->startNewRun();
}

}  // namespace reelsmith
