#include "app/pages/ship/stage_card.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

#include "app/core/engine_call.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int usualFrames = 16;

/// The settings of stage 1, with the changes that RealisDance makes between its stages.
Config secondStage(Config config, const RunFolder& first) {
    const auto set = [&](const std::string& key, Value value) {
        config = config.with(key, std::move(value));
    };
    set("model.stage", "2");
    set("data.images", "");
    set("train.batch_size", int64_t{1});
    if (config.real("train.pose_shuffle") == 0) set("train.pose_shuffle", 0.05);
    for (const char* byName :
         {"optimizer.train_only", "optimizer.freeze", "optimizer.lr_ratios", "optimizer.no_decay"})
        set(byName, config.schema().find(byName)->parse(TextList()));
    for (const Setting& lora : loraSettings()) set(lora.key, lora.parse(lora.defaultValue.value()));
    if (config.text("output.path").empty()) set("output.path", first.root().parent_path().string());
    return config;
}

}  // namespace

StageCard::StageCard(Launcher* launcher, Navigator* navigator)
    : ShipCard("stageTwo", tr("Train stage 2"), tr("Start"), true),
      launcher_(launcher),
      navigator_(navigator),
      frames_(new QSpinBox),
      motion_(new QLineEdit) {
    frames_->setObjectName("stageTwoFrames");
    frames_->setAccessibleName(tr("Frames in a clip"));
    frames_->setToolTip(frames_->accessibleName());
    frames_->setSuffix(tr(" frames"));
    frames_->setButtonSymbols(QSpinBox::NoButtons);
    motion_->setObjectName("stageTwoMotion");
    motion_->setAccessibleName(tr("Motion module"));
    motion_->setPlaceholderText(tr("Motion module to start from, if any"));
    motion_->setToolTip(tr("An AnimateDiff file or hf:// address. Without one, the motion modules are new."));
    body()->addWidget(
        theme::wrappedLabel(tr("A new run adds motion modules, and trains only those."), "help"));
    auto* row = new QHBoxLayout;
    row->addWidget(frames_);
    row->addWidget(motion_, 1);
    addActionRow(row);
    hide();
}

void StageCard::updateControls(const SelectedCheckpoint& chosen, bool isOtherRun) {
    const bool applies = chosen.config && chosen.config->schema().recipe == "pose" &&
                         chosen.config->text("model.stage") == "1";
    setVisible(applies);
    if (!applies || !isOtherRun) return;
    frames_->setRange(2, static_cast<int>(chosen.config->integer("model.positions")));
    frames_->setValue(usualFrames);
}

// From an export, since the first run may prune its checkpoint, which also lacks whatever did not train.
void StageCard::start(const SelectedCheckpoint& chosen) {
    if (!chosen.config) return;
    const fs::path run = chosen.run.root();
    const std::string motion = motion_->text().trimmed().toStdString();
    const Config second =
        secondStage(*chosen.config, chosen.run)
            .with("data.frames", int64_t{frames_->value()})
            .with("model.motion_module", motion.empty() || hasScheme(motion)
                                             ? motion
                                             : absolutePathFrom(motion, run.parent_path()).string());
    const bool merges = chosen.config->integer("model.lora_rank") > 0;
    runTask(
        tr("Exporting step %1…").arg(chosen.info.step),
        [run, step = std::to_string(chosen.info.step), second, merges](const std::stop_token& stop) {
            const fs::path folder =
                timestampedPath(run.parent_path(), fmt::format("{}-model-{}", run.filename().string(), step));
            runEngineInto(folder,
                          {"export", run, "--step", step, "--precision", "fp32",
                           fmt::format("--set=export.merge={}", merges)},
                          stop);
            return second.with("model.checkpoint", folder.string()).toYaml();
        },
        [this, run](const std::string& yaml) { launch(yaml, run.parent_path() / "pose-stage-2.yaml"); });
}

void StageCard::launch(const std::string& yaml, const fs::path& file) {
    if (!navigator_->openUntitled(yaml, file))
        return setStatus(tr("Stage 2 was not started, so that your edits stay."), "warning");
    launcher_->startNewRun();
}

}  // namespace reelsmith
