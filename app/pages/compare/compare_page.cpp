#include "app/pages/compare/compare_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>

#include "app/core/preferences.h"
#include "app/pages/compare/run_picker.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

ComparePage::ComparePage(const RunMonitor* monitor, Navigator* navigator, QWidget* parent)
    : QWidget(parent),
      navigator_(navigator),
      picker_(new RunPicker(monitor, navigator)),
      body_(new QStackedWidget),
      plots_(new RunPlots("comparePlots", navigator)),
      table_(new RunTable),
      differences_(theme::label({}, "muted")) {
    auto* empty =
        new EmptyState(theme::Glyph::Compare, tr("Tick the runs to compare"),
                       tr("Their metrics are drawn together, over a table of the settings that differ. "
                          "Runs that are still going keep growing."));
    connect(empty->addButton("addRunsToCompare", tr("Add runs…")), &QPushButton::clicked, picker_,
            &RunPicker::browse);
    body_->addWidget(empty);
    body_->addWidget(preferences::splitter("compareBody", Qt::Vertical, {plots_, makeTableCard()}, {73, 27}));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);
    layout->addWidget(preferences::splitter("compare", Qt::Horizontal, {picker_, body_}, {21, 79}));

    redrawTimer_.setSingleShot(true);
    redrawTimer_.setInterval(50);
    connect(&redrawTimer_, &QTimer::timeout, this, &ComparePage::display);
    connect(picker_, &RunPicker::checkedChanged, this, &ComparePage::onCheckedChanged);
    connect(plots_, &PlotBoard::stateChanged, &redrawTimer_, qOverload<>(&QTimer::start));
    connect(table_, &QTreeWidget::itemActivated, this, [navigator](const QTreeWidgetItem* item) {
        navigator->open(toPath(item->data(0, Qt::UserRole).toString()));
    });
    onCheckedChanged();
    theme::onChanged(this, [this] { display(); });
}

QWidget* ComparePage::makeTableCard() {
    auto* header = new QHBoxLayout;
    header->setSpacing(10);
    header->addWidget(theme::label(tr("What differs"), "heading"));
    header->addWidget(differences_, 1);
    header->addWidget(theme::label(tr("Double-click a run to open it"), "help"));
    auto* card = new QFrame;
    theme::makeCard(card, header)->addWidget(table_, 1);
    return card;
}

void ComparePage::onCheckedChanged() {
    std::vector<fs::path> added = picker_->checkedRuns();
    std::erase_if(runs_,
                  [&](const Entry& run) { return std::erase(added, run.monitor.folder()->root()) == 0; });
    for (const fs::path& folder : added) add(folder);
    display();
}

void ComparePage::add(const fs::path& folder) {
    size_t color = 0;  // the lowest index that is not in use
    while (std::ranges::count(runs_, color, &Entry::color) > 0) ++color;
    Entry& run = runs_.emplace_back();
    run.color = color;
    connect(&run.monitor, &RunMonitor::statusChanged, this, [this, &run, shown = RunStatus{}]() mutable {
        if (run.monitor.isLoaded()) readSettings(run);
        if (std::exchange(shown, run.monitor.status()) != run.monitor.status() && !redrawTimer_.isActive())
            redrawTimer_.start();
    });
    run.monitor.watch(RunFolder::fromResolved(folder));
}

void ComparePage::readSettings(Entry& run) {
    // An engine records its settings while it is starting.
    const RunStatus& status = run.monitor.status();
    const std::tuple phase(status.generation, status.state == RunState::Starting, status.isActive());
    if (std::exchange(run.phase, phase) == phase || run.monitor.isMissing()) return;
    run.settingsTask.run([folder = *run.monitor.folder(),
                          status](const std::stop_token&) { return readSettingTexts(folder, status); },
                         [this, &run](SettingTexts settings) {
                             run.settings = std::move(settings);
                             display();
                         },
                         [this](const QString& reason) {
                             navigator_->showMessage(tr("Some settings cannot be compared: %1").arg(reason));
                         });
}

QString ComparePage::nameOf(const Entry& run) const {
    const auto baseName = [](const Entry& each) { return each.monitor.folder()->root().filename(); };
    const bool shared = std::ranges::count(runs_, baseName(run), baseName) > 1;
    return pathToQt(shared ? run.monitor.folder()->root().parent_path().filename() / baseName(run)
                           : baseName(run));
}

void ComparePage::display() {
    QList<RunPlots::Source> sources;
    QList<RunTable::Row> rows;
    for (const Entry& run : runs_) {
        sources.append({&run.monitor, nameOf(run), theme::seriesColor(run.color)});
        rows.append({sources.back(), &run.settings});
    }
    body_->setCurrentIndex(runs_.empty() ? 0 : 1);
    plots_->display(sources);
    const qsizetype differing = table_->display(rows, plots_->link()->smoothing());
    differences_->setText(rows.size() < 2  ? tr("Tick a second run")
                          : differing == 0 ? tr("No setting")
                          : differing == 1 ? tr("1 setting")
                                           : tr("%1 settings").arg(differing));
}

void ComparePage::showEvent(QShowEvent* /*event*/) {
    picker_->refresh();
    for (Entry& run : runs_) run.monitor.setSuspended(false);
}

void ComparePage::hideEvent(QHideEvent* /*event*/) {
    for (Entry& run : runs_) run.monitor.setSuspended(true);
}

}  // namespace reelsmith
