#include "app/pages/ship/try_card.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDesktopServices>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>
#include <QTreeWidget>
#include <QUrl>

#include "app/pages/ship/render_claim.h"
#include "app/pages/ship/try_inputs.h"
#include "app/shared/video_folder_view.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"
#include "widgets/video/canvas_view.h"

namespace reelsmith {
namespace {

struct Rendered {
    std::optional<DeviceHolder> occupant;  ///< if so, nothing was rendered
    QString warnings;
    std::vector<Try> tries;
};

constexpr int firstOptionColumn = 2;

/// The one list among the options is that of the lengths, where none means the training length.
QString startingText(const Config& config, const Setting& setting) {
    if (!setting.isList()) return toQt(formatValue(config.value(setting.key)));
    const TextList& lengths = config.list(setting.key);
    return toQt(lengths.empty() ? formatValue(config.value("data.frames")) : lengths.front());
}

}  // namespace

TryCard::TryCard(const RunMonitor* monitor, Machine* machine)
    : ShipCard("tryPrompt", tr("Try a prompt"), tr("Render"), true),
      monitor_(monitor),
      machine_(machine),
      prompt_(new QLineEdit),
      laterPrompt_(new QLineEdit),
      weights_(makeWeightsComboBox("tryWeights")),
      device_(new QComboBox),
      player_(new VideoFolderView),
      history_(new QTreeWidget) {
    prompt_->setObjectName("tryText");
    prompt_->setAccessibleName(tr("Prompt"));
    connect(prompt_, &QLineEdit::returnPressed, this, &TryCard::trigger);
    laterPrompt_->setObjectName("tryLaterText");
    laterPrompt_->setAccessibleName(tr("Later prompt"));
    laterPrompt_->setPlaceholderText(tr("What follows in mid-video (optional)"));
    laterPrompt_->hide();
    connect(laterPrompt_, &QLineEdit::returnPressed, this, &TryCard::trigger);
    player_->setObjectName("tryPlayer");
    player_->setPlaceholder(tr("What you render plays here, and is kept with the run."));
    theme::setRole(button(), "primary");

    auto* row = new QHBoxLayout;
    row->addWidget(prompt_, 1);
    row->addWidget(laterPrompt_, 1);
    addActionRow(row);
    body()->insertLayout(2, makeOptions());
    auto* canvas = new CanvasView;
    auto* views = new QHBoxLayout;
    views->addWidget(canvas, 1);
    views->addWidget(player_, 1);
    body()->insertWidget(1, inputs_ = new TryInputs(canvas));
    body()->addLayout(views, 1);
    body()->addWidget(historyPanel_ = makeHistory());
    showTries({});

    listDevices();
    connect(machine, &Machine::changed, this, &TryCard::listDevices);
    connect(monitor, &RunMonitor::runChanged, this, [this] {
        gpuQueryContext_.reset();
        cancel();
        readTask_.cancel();
        showTries({});
    });
}

QBoxLayout* TryCard::makeOptions() {
    auto* row = new QHBoxLayout;
    const auto add = [&](const char* key, const char* name, const QString& title, int width) {
        auto* value = new QLineEdit;
        value->setObjectName(name);
        value->setAccessibleName(title);
        value->setFixedWidth(width);
        connect(value, &QLineEdit::returnPressed, this, &TryCard::trigger);
        options_.push_back({key, theme::label(title, "muted"), value});
        row->addWidget(options_.back().label);
        row->addWidget(value);
    };
    add("preview.seed", "trySeed", tr("Seed"), 76);
    add("preview.steps", "trySteps", tr("Steps"), 48);
    add("preview.guidance", "tryGuidance", tr("Guidance"), 48);
    add("preview.lengths", "tryFrames", tr("Frames"), 76);
    device_->setObjectName("tryDevice");
    device_->setAccessibleName(tr("Device"));
    device_->setToolTip(tr("Where to render. You are asked before a GPU is shared with a run."));
    row->addStretch();
    row->addWidget(weights_);
    row->addWidget(device_);
    return row;
}

QWidget* TryCard::makeHistory() {
    history_->setObjectName("tries");
    history_->setAccessibleName(tr("Earlier tries"));
    history_->setHeaderLabels(
        {tr("Tries"), tr("Step"), tr("Seed"), tr("Steps"), tr("Guidance"), tr("Frames"), tr("Weights")});
    history_->setProperty("role", "roomy");
    history_->setRootIsDecorated(false);
    history_->setFixedHeight(136);
    history_->header()->setStretchLastSection(false);
    history_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    history_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    connect(history_, &QTreeWidget::currentItemChanged, this, &TryCard::playSelected);
    connect(history_, &QTreeWidget::itemActivated, this, &TryCard::reuseSelected);

    auto* panel = new QWidget;
    auto* row = new QHBoxLayout(panel);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(history_, 1);
    auto* buttons = new QVBoxLayout;
    row->addLayout(buttons);
    const auto add = [&](const char* name, theme::Glyph glyph, const QString& purpose, auto work) {
        QToolButton* made = theme::button(name, glyph, purpose);
        connect(made, &QToolButton::clicked, this, work);
        buttons->addWidget(made);
    };
    add("reuseTry", theme::Glyph::Edit, tr("Take this try's prompt and settings"), &TryCard::reuseSelected);
    add("showTry", theme::Glyph::Folder, tr("Open this try's folder"), [this] {
        if (selected() != nullptr)
            QDesktopServices::openUrl(QUrl::fromLocalFile(pathToQt(selected()->folder)));
    });
    add("removeTry", theme::Glyph::Close, tr("Delete this try"), &TryCard::removeSelected);
    buttons->addStretch();
    return panel;
}

void TryCard::listDevices() {
    const QString before = device_->currentText();
    device_->clear();
    device_->addItem(tr("Run's device"));
    for (const Machine::Device& device : machine_->devices()) device_->addItem(toQt(device.name));
    if (device_->findText("cpu") < 0) device_->addItem("cpu");
    device_->setCurrentText(before);
}

void TryCard::updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) {
    updateWeightsComboBox(weights_, checkpoint, isOtherRun);
    if (isOtherRun) inputs_->updateControls(checkpoint.config, checkpoint.run.root().parent_path());
    // At every checkpoint, since the first one shown may have been too damaged to tell.
    if (checkpoint.config) inputs_->addPictures(*checkpoint.config, checkpoint.info.previewPictures);
    if (!isOtherRun) return;
    const SamplingInputs inputs = checkpoint.config ? checkpoint.config->info().sampling : SamplingInputs();
    setTitle(inputs.prompts ? tr("Try a prompt") : tr("Try the model"));
    prompt_->setEnabled(inputs.prompts);
    prompt_->setPlaceholderText(inputs.prompts
                                    ? tr("Describe a video")
                                    : tr("This recipe takes no prompt; Render makes its previews"));
    if (!inputs.prompts) prompt_->clear();
    laterPrompt_->setVisible(inputs.laterPrompts);
    for (int column = firstOptionColumn; const Option& option : options_) {
        const Setting* setting = checkpoint.config ? checkpoint.config->schema().find(option.key) : nullptr;
        history_->setColumnHidden(column++, setting == nullptr);
        option.label->setVisible(setting != nullptr);
        option.value->setVisible(setting != nullptr);
        if (setting == nullptr) continue;
        option.value->setText(startingText(*checkpoint.config, *setting));
        option.value->setToolTip(theme::plainToolTip(toQt(setting->help)));
    }
    readTask_.run([run = checkpoint.run](const std::stop_token&) { return listTries(run); },
                  [this](std::vector<Try> tries) { showTries(std::move(tries)); },
                  [this](const QString& reason) { setStatus(reason, "error"); });
}

void TryCard::start(const SelectedCheckpoint& checkpoint) {
    Try request{.step = checkpoint.info.step, .weights = weights_->currentData().toString().toStdString()};
    request.settings = inputs_->settings();
    if (prompt_->isEnabled()) request.prompt = prompt_->text().trimmed().toStdString();
    if (!laterPrompt_->isHidden()) request.laterPrompt = laterPrompt_->text().trimmed().toStdString();
    for (const Option& option : options_) {
        if (!option.value->isHidden()) request.settings[option.key] = option.value->text().toStdString();
    }
    if (device_->currentIndex() > 0) request.settings["devices"] = device_->currentText().toStdString();
    gpuQueryContext_ = std::make_unique<QObject>();
    if (!mayRenderOnGpu(checkpoint, request)) return render(checkpoint, request, DeviceClaim::IfBusy::Yield);
    setStatus(tr("Looking for devices…"));
    machine_->whenGpusKnown(gpuQueryContext_.get(), [=, this](const TextList&) {
        render(checkpoint, request, DeviceClaim::IfBusy::Yield);
    });
}

void TryCard::render(const SelectedCheckpoint& checkpoint, const Try& request, DeviceClaim::IfBusy ifBusy) {
    const auto work = [=, gpus = machine_->gpus()](const std::stop_token& stop) -> Rendered {
        const DeviceClaim::Attempt gpu = claimForRender(checkpoint, request, gpus, ifBusy, stop);
        if (gpu.occupant && !gpu.claim) return {.occupant = gpu.occupant};
        return {.warnings = renderTry(checkpoint.run, request, stop), .tries = listTries(checkpoint.run)};
    };
    runTask(tr("Rendering from step %1…").arg(request.step), work, [=, this](Rendered result) {
        if (result.occupant) {
            Try onCpu = request;
            onCpu.settings["devices"] = "cpu";
            return askAboutBusyGpu(
                this, *result.occupant, [=, this] { render(checkpoint, onCpu, ifBusy); },
                [=, this] { render(checkpoint, request, DeviceClaim::IfBusy::Share); });
        }
        readTask_.cancel();
        setStatus(result.warnings, "warning");
        showTries(std::move(result.tries));
    });
}

void TryCard::showTries(std::vector<Try> tries) {
    {
        const QSignalBlocker blocker(history_);
        history_->clear();
        tries_ = std::move(tries);
        for (Try& each : tries_) {
            QStringList cells{toQt(each.prompt.value_or("")), toQt(formatCount(each.step))};
            if (cells.front().isEmpty()) cells.front() = tr("(no prompt)");
            if (const std::string later = each.laterPrompt.value_or(""); !later.empty())
                cells.front() += " → " + toQt(later);
            for (const Option& option : options_) cells << toQt(each.settings[option.key]);
            cells << (each.weights == "ema" ? tr("averaged") : tr("trained"));
            (new QTreeWidgetItem(history_, cells))->setToolTip(0, theme::plainToolTip(cells.front()));
        }
        history_->setCurrentItem(history_->topLevelItem(0));
    }
    playSelected();
}

const Try* TryCard::selected() const {
    const int row = history_->indexOfTopLevelItem(history_->currentItem());
    return row < 0 ? nullptr : &tries_.at(row);
}

void TryCard::playSelected() {
    historyPanel_->setVisible(!tries_.empty());
    player_->play(selected() != nullptr ? selected()->folder : fs::path());
}

void TryCard::reuseSelected() {
    const Try* earlier = selected();
    if (earlier == nullptr) return;
    prompt_->setText(toQt(earlier->prompt.value_or("")));
    laterPrompt_->setText(toQt(earlier->laterPrompt.value_or("")));
    for (const Option& option : options_) option.value->setText(toQt(earlier->settings.at(option.key)));
    if (weights_->isEnabled()) weights_->setCurrentIndex(weights_->findData(toQt(earlier->weights)));
    inputs_->restore(earlier->settings);
    prompt_->setFocus();
}

void TryCard::removeSelected() {
    if (selected() == nullptr || monitor_->folder() == nullptr || readTask_.isBusy()) return;
    readTask_.run(
        [folder = selected()->folder, run = *monitor_->folder()](const std::stop_token&) {
            removeFolder(folder);
            return listTries(run);
        },
        [this](std::vector<Try> tries) { showTries(std::move(tries)); },
        [this](const QString& reason) { setStatus(reason, "error"); });
}

}  // namespace reelsmith
