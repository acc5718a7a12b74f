#include "app/pages/ship/weights_card.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDir>
#include <QLabel>
#include <QLineEdit>

#include "app/core/engine_call.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

struct Exported {
    QString warnings;
    QStringList files;  ///< of weights, outside any subfolder: a LoRA has several, for programs and experts
};

}  // namespace

WeightsCard::WeightsCard(Navigator* navigator)
    : ShipCard("exportWeights", tr("Export weights"), tr("Export"), true),
      navigator_(navigator),
      precision_(new QComboBox),
      weights_(makeWeightsComboBox("exportWeightsKind")),
      part_(new QComboBox),
      merge_(new QCheckBox(tr("Merge the LoRA into the model"))) {
    part_->setObjectName("exportPart");
    part_->setAccessibleName(tr("Part"));
    part_->hide();
    merge_->setObjectName("exportMerge");
    merge_->setToolTip(tr("Export whole weights with the adapters added, in place of the small LoRA files."));
    merge_->hide();
    precision_->setObjectName("exportPrecision");
    precision_->setAccessibleName(tr("Precision"));
    precision_->addItem(tr("fp32, exact"), "fp32");
    precision_->addItem(tr("bf16, half the size"), "bf16");
    precision_->addItem(tr("fp16, half the size"), "fp16");
    body()->addWidget(theme::wrappedLabel(tr("What trained, in the form that other programs load."), "help"));
    auto* choices = new QHBoxLayout;
    choices->addWidget(part_);
    choices->addWidget(precision_, 1);
    choices->addWidget(weights_, 1);
    body()->addLayout(choices);
    body()->addWidget(merge_);
    auto* row = new QHBoxLayout;
    folder_ = addFolderField(row, "exportFolder", tr("The model's folder, which must be new or empty"));
    addActionRow(row);
}

void WeightsCard::updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) {
    updateWeightsComboBox(weights_, checkpoint, isOtherRun);
    if (isOtherRun) {
        const bool isLora = checkpoint.config && checkpoint.config->info().lora &&
                            checkpoint.config->integer("model.lora_rank") > 0;
        merge_->setVisible(isLora);
        merge_->setChecked(isLora && checkpoint.config->flag("export.merge"));
        const Setting* part = checkpoint.config ? checkpoint.config->schema().find("export.part") : nullptr;
        part_->clear();
        part_->setVisible(part != nullptr);
        if (part != nullptr) {
            for (const std::string& choice : part->choices) part_->addItem(toQt(choice));
            part_->setCurrentText(toQt(checkpoint.config->text(part->key)));
            part_->setToolTip(theme::plainToolTip(toQt(part->help)));
        }
    }
    if (isOtherRun || !folder_->isModified())
        folder_->setText(
            pathToQt(fmt::format("{}-model-{}", checkpoint.run.root().string(), checkpoint.info.step)));
}

void WeightsCard::start(const SelectedCheckpoint& checkpoint) {
    const fs::path folder = folderIn(folder_);
    if (folder.empty()) return;
    TextList arguments{"export",      checkpoint.run.root(),
                       "--step",      std::to_string(checkpoint.info.step),
                       "--weights",   weights_->currentData().toString().toStdString(),
                       "--precision", precision_->currentData().toString().toStdString()};
    if (part_->count() > 0) arguments.push_back("--set=export.part=" + part_->currentText().toStdString());
    if (!merge_->isHidden()) arguments.push_back(fmt::format("--set=export.merge={}", merge_->isChecked()));
    runTask(
        tr("Exporting step %1…").arg(checkpoint.info.step),
        [folder, arguments](const std::stop_token& stop) -> Exported {
            return {runEngineInto(folder, arguments, stop),
                    QDir(pathToQt(folder)).entryList({"*.safetensors"})};
        },
        [this, folder](const Exported& result) {
            const QString done = tr("Exported to %1").arg(pathToQt(folder));
            QStringList lines{done, result.files.join(", "), result.warnings};
            lines.removeAll(QString());
            setStatus(lines.join('\n'), result.warnings.isEmpty() ? "success" : "warning");
            if (!isVisible()) navigator_->showMessage(done);
        });
}

}  // namespace reelsmith
