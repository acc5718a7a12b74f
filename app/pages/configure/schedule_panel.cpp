#include "app/pages/configure/schedule_panel.h"

#include <QBoxLayout>
#include <QLabel>

#include <array>

#include "app/pages/configure/clip_count.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/prompts/prompt_dataset.h"
#include "trainer/plan/schedules.h"
#include "widgets/common/qt_text.h"
#include "widgets/form/schedule_chart.h"
#include "widgets/form/value_editor.h"

namespace reelsmith {
namespace {

constexpr int64_t assumedClips = 1000;

bool countsEpochs(const Config& config) {
    return std::ranges::any_of(std::array{"train.steps", "optimizer.warmup_steps", "optimizer.cycle_steps"},
                               [&](const char* key) { return config.span(key).unit == Span::Unit::Epochs; });
}

}  // namespace

SchedulePanel::SchedulePanel(const ConfigDraft* draft, const Machine* machine, QWidget* parent)
    : QFrame(parent),
      draft_(draft),
      machine_(machine),
      rate_(new ScheduleChart(tr("Learning rate"), theme::accent)),
      decay_(new ScheduleChart(tr("Weight decay"), theme::green)),
      note_(theme::wrappedLabel({}, "help")) {
    rate_->setObjectName("rateSchedule");
    decay_->setObjectName("decaySchedule");
    note_->setObjectName("scheduleNote");
    auto* charts = new QHBoxLayout;
    charts->setSpacing(18);
    charts->addWidget(rate_, 4);
    charts->addWidget(decay_, 3);
    QBoxLayout* layout = theme::makeCard(this, charts);
    layout->setStretch(0, 1);
    layout->addWidget(note_);

    connect(draft, &ConfigDraft::opened, this, [this] {
        lastValid_.clear();
        countedSettings_.clear();
        if (isVisible()) display();
    });
    connect(machine, &Machine::changed, this, [this] {
        if (isVisible()) display();
    });
}

void SchedulePanel::display() {
    const Schema* schema = draft_->parsed().schema;
    if (schema != nullptr && std::exchange(schema_, schema) != schema) lastValid_.clear();
    if (schema == nullptr && lastValid_.empty()) {
        for (QWidget* chart : {rate_, decay_}) chart->hide();
        note_->setText(tr("The schedules are drawn here once the config names a recipe."));
        return note_->show();
    }
    QStringList notes;
    const Config config = lastValidConfig(notes);
    try {
        const Plan plan(config, {samplesPerEpoch(config, notes)}, ranks(config));
        rate_->display(LrSchedule::from(config, plan), plan.totalSteps());
        decay_->display(WeightDecaySchedule::from(config, plan), plan.totalSteps());
        for (QWidget* chart : {rate_, decay_}) chart->show();
        if (countsEpochs(config) || config.flag("optimizer.scale_lr")) {
            notes << tr("A step takes %1, on %2.")
                         .arg(toQt(pluralize(plan.samplesPerStep(), sampleNoun())),
                              toQt(pluralize(ranks(config), "device")));
        }
    } catch (const ConfigError& error) {
        for (QWidget* chart : {rate_, decay_}) chart->hide();
        const Problem& problem = error.problems().at(0);
        notes = {tr("There is no schedule to draw: %1 %2.").arg(toQt(problem.key), toQt(problem.message))};
    }
    note_->setText(notes.join(' '));
    note_->setVisible(!notes.isEmpty());
}

Config SchedulePanel::lastValidConfig(QStringList& notes) {
    const ParsedConfig& parsed = draft_->parsed();
    if (parsed.schema == nullptr) {
        notes << tr("Drawn as the YAML last stood.");
        return {*schema_, {}, lastValid_};
    }
    for (const Setting& setting : schema_->settings) {
        if (auto value = valueOf(setting, entryOf(setting, parsed.entries))) {
            lastValid_[setting.key] = {*std::move(value)};
        } else if (setting.defaultValue) {
            const Value& substitute =
                lastValid_.try_emplace(setting.key, Config::Field{setting.parse(*setting.defaultValue)})
                    .first->second.value;
            if (setting.section() == "optimizer" || setting.section() == "train")
                notes << tr("%1 is faulty, and taken as %2.")
                             .arg(toQt(setting.key), toQt(formatValue(substitute)));
        }
    }
    return {*schema_, {}, lastValid_};
}

void SchedulePanel::count(const Config& config) {
    if (draft_->parsed().schema == nullptr) return;
    const bool prompts = !schema_->info.takesClips();
    TextList source{draft_->resolvedPath("data.path"), config.text("data.encoding")};
    if (!prompts) {
        source.insert(source.end(), {draft_->resolvedPath("data.root"), config.text("data.path_column"),
                                     config.text("data.caption_column"), config.text("data.pictures"),
                                     config.text("data.folder_repeats"), config.text("data.source_columns")});
        for (const char* key : {"data.masks", "data.regularisation"})
            source.push_back(config.has(key) ? draft_->resolvedPath(key) : "");
    }
    if (std::exchange(countedSettings_, source) == source) return;
    listedCount_ = 0;
    countTask_.run(
        [source, prompts, schema = schema_](const std::stop_token& stop) {
            if (!prompts)
                return countListedClips(source[0],
                                        {.root = source[2],
                                         .pathColumn = source[3],
                                         .captionColumn = source[4],
                                         .pictures = source[5],
                                         .encoding = source[1],
                                         .folderRepeats = source[6],
                                         .sourceColumns = source[7],
                                         .masks = source[8],
                                         .regularisation = source[9]},
                                        stop);
            Log log;
            const Config minimal(*schema, {},
                                 {{"data.path", {source[0]}},
                                  {"data.encoding", {source[1]}},
                                  {"data.later_prompts", {std::string()}}});
            return PromptDataset(minimal, log).size();
        },
        [this](int64_t samples) {
            listedCount_ = samples;
            display();
        },
        [this](const QString&) { display(); });
}

int64_t SchedulePanel::samplesPerEpoch(const Config& config, QStringList& notes) {
    if (!countsEpochs(config)) return assumedClips;
    if (const auto clips = config.valueOr<int64_t>("data.epoch_clips", 0); clips > 0) return clips;
    count(config);
    if (listedCount_ == 0) {
        notes << (countTask_.isBusy() ? tr("An epoch is taken as %1 until they are counted.")
                                      : tr("An epoch is taken as %1, since data.path lists none."))
                     .arg(toQt(pluralize(assumedClips, sampleNoun())));
        return assumedClips;
    }
    const int64_t samples = std::max<int64_t>(listedCount_ - config.integer("validation.clips"), 1);
    notes << (schema_->info.takesClips() ? tr("An epoch is %1, if all that are listed can be used.")
                                         : tr("An epoch is %1."))
                 .arg(toQt(pluralize(samples, sampleNoun())));
    return samples;
}

std::string SchedulePanel::sampleNoun() const {
    return schema_->info.takesClips() ? "clip" : "prompt";
}

int SchedulePanel::ranks(const Config& config) const {
    const TextList& devices = config.list("devices");
    if (devices != TextList{"auto"}) return std::max(static_cast<int>(devices.size()), 1);
    return std::max(static_cast<int>(machine_->devices().size()) - 1, 1);  // the last is the CPU
}

}  // namespace reelsmith
