#include "app/pages/launch/queue_panel.h"

#include <QAction>
#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>
#include <QTreeView>

#include "app/core/launch/launcher.h"
#include "app/pages/launch/queue_model.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

using theme::Glyph;

int64_t countOf(const QueueReport& report, EntryState state) {
    return std::ranges::count(report.rows, state, [](const auto& row) { return row.entry.state; });
}

/// "1 running, 2 waiting"
QString summarise(const QueueReport& report) {
    QStringList parts;
    if (report.paused) parts << QueuePanel::tr("Paused");
    for (const EntryState state : {EntryState::Running, EntryState::Waiting, EntryState::Failed}) {
        if (const int64_t count = countOf(report, state); count > 0)
            parts << QString("%1 %2").arg(count).arg(toQt(stateName(state)));
    }
    return parts.join(", ");
}

}  // namespace

QueuePanel::QueuePanel(QueueMonitor* queue, Navigator* navigator, QWidget* parent)
    : QFrame(parent),
      navigator_(navigator),
      queue_(queue),
      model_(new QueueModel(this)),
      table_(new QTreeView),
      empty_(
          new EmptyState(Glyph::Clock, tr("The queue is empty"),
                         tr("Queued runs start in order as their devices come free, also while this window "
                            "is closed."))),
      summary_(theme::label({}, "muted")),
      errorLabel_(theme::wrappedLabel({}, "banner")),
      pause_(theme::button("pauseQueue", tr("Pause queue"))) {
    summary_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    errorLabel_->setObjectName("queueCause");
    errorLabel_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    errorLabel_->setMaximumHeight(110);
    pause_->setToolTip(tr("A paused queue starts no more runs. Those that have started go on."));
    makeTable();
    auto* header = new QHBoxLayout;
    header->setSpacing(4);
    header->addWidget(theme::label(tr("Queue"), "title"));
    header->addSpacing(6);
    header->addWidget(summary_, 1);
    addCommands(header);
    header->addSpacing(8);
    header->addWidget(pause_);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addWidget(table_, 1);
    layout->addWidget(empty_, 1);
    layout->addWidget(errorLabel_);

    connect(pause_, &QPushButton::clicked, this, [this] {
        queue_->edit([paused = !queue_->report().paused](Queue& queue) { queue.paused = paused; });
    });
    connect(queue_, &QueueMonitor::changed, this, &QueuePanel::display);
}

void QueuePanel::makeTable() {
    table_->setObjectName("queueTable");
    table_->setAccessibleName(tr("Queued runs"));
    table_->setProperty("role", "roomy");
    table_->setModel(model_);
    table_->setItemDelegateForColumn(QueueModel::Progress, new ProgressDelegate(table_));
    table_->setRootIsDecorated(false);
    table_->setUniformRowHeights(true);
    table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    table_->setContextMenuPolicy(Qt::ActionsContextMenu);
    for (int column = 0; const int width : {46, 185, 108, 118, 90}) table_->setColumnWidth(column++, width);
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &QueuePanel::displaySelection);
}

void QueuePanel::addCommands(QBoxLayout* bar) {
    const auto isOnly = [this] { return table_->selectionModel()->selectedRows().size() == 1; };
    const auto idAt = [this](int row) { return model_->at(row).entry.id; };
    QAction* open = addCommand(
        bar, "openEntry", Glyph::Chart, tr("Open the run"), {},
        [=](const Row& row) { return isOnly() && row.status; },
        [this](const auto& rows) { navigator_->open(rows.front().entry.folder); });
    connect(table_, &QTreeView::activated, open, &QAction::trigger);
    addCommand(
        bar, "moveEntryUp", Glyph::Up, tr("Move up"), QKeySequence("Alt+Up"),
        [=](const Row& row) { return isOnly() && row.entry.id != idAt(0); },
        [this](const auto& rows) { moveEntry(rows.front().entry.id, -1); });
    addCommand(
        bar, "moveEntryDown", Glyph::Down, tr("Move down"), QKeySequence("Alt+Down"),
        [=, this](const Row& row) { return isOnly() && row.entry.id != idAt(model_->rowCount() - 1); },
        [this](const auto& rows) { moveEntry(rows.front().entry.id, 1); });
    addCommand(
        bar, "stopEntry", Glyph::Stop, tr("Save and stop"), {},
        [](const Row& row) { return !row.entry.hasEnded() && !row.entry.stopWanted; },
        [this](const auto& rows) { editEach(rows, &Queue::stop); });
    addCommand(
        bar, "retryEntry", Glyph::Refresh, tr("Retry from the last checkpoint"), {},
        [](const Row& row) { return row.entry.hasEnded() && row.entry.state != EntryState::Finished; },
        [this](const auto& rows) { editEach(rows, &Queue::retry); });
    addCommand(
        bar, "removeEntry", Glyph::Close, tr("Remove from the list, keeping the folder"),
        QKeySequence::Delete, [](const Row& row) { return row.entry.state != EntryState::Running; },
        [this](const auto& rows) { editEach(rows, &Queue::remove); });
    clear_ = addCommand(bar, "clearFinished", Glyph::Check, tr("Remove all that have finished"), {}, {},
                        [this](const auto&) { queue_->edit(&Queue::removeFinished); });
}

QAction* QueuePanel::addCommand(QBoxLayout* bar, const char* name, Glyph glyph, const QString& title,
                                const QKeySequence& keys, const Applies& applies,
                                const std::function<void(const std::vector<Row>&)>& work) {
    auto* action = new QAction(theme::icon(glyph), title, this);
    action->setShortcut(keys);
    action->setShortcutContext(Qt::WidgetShortcut);
    connect(action, &QAction::triggered, this, [=, this] {
        const std::vector<Row> rows = applies ? selected(applies) : std::vector<Row>();
        if (!applies || !rows.empty()) work(rows);
    });
    table_->addAction(action);
    QToolButton* button = theme::button(name, glyph, title);
    button->setDefaultAction(action);
    bar->addWidget(button);
    if (applies) commands_.emplace_back(action, applies);
    return action;
}

void QueuePanel::editEach(const std::vector<Row>& rows, void (Queue::*edit)(int64_t)) {
    queue_->edit([=](Queue& queue) {
        for (const Row& row : rows) (queue.*edit)(row.entry.id);
    });
}

// Relative to its position in the queue file, which quick clicks can leave ahead of the table.
void QueuePanel::moveEntry(int64_t id, int by) {
    queue_->edit([=](Queue& queue) {
        queue.move(id, std::max<ptrdiff_t>(&queue.at(id) - queue.entries.data() + by, 0));
    });
}

std::vector<QueueReport::Row> QueuePanel::selected(const Applies& applies) const {
    std::vector<Row> rows;
    for (const QModelIndex& index : table_->selectionModel()->selectedRows()) {
        if (applies(model_->at(index.row()))) rows.push_back(model_->at(index.row()));
    }
    return rows;
}

void QueuePanel::showEvent(QShowEvent* /*event*/) {
    queue_->setShown(true);
    display();
}

void QueuePanel::hideEvent(QHideEvent* /*event*/) {
    if (queue_) queue_->setShown(false);
}

void QueuePanel::display() {
    if (!isVisible()) return;
    const QueueReport& report = queue_->report();
    model_->display(report.rows);
    table_->setVisible(!report.rows.empty());
    empty_->setVisible(report.rows.empty());
    summary_->setText(summarise(report));
    pause_->setText(report.paused ? tr("Resume queue") : tr("Pause queue"));
    theme::setRole(pause_, report.paused ? "primary" : "");
    clear_->setEnabled(countOf(report, EntryState::Finished) > 0);
    displaySelection();
}

void QueuePanel::displaySelection() {
    for (const auto& [action, applies] : commands_) action->setEnabled(!selected(applies).empty());
    const auto failed = selected([](const Row& row) { return row.entry.state == EntryState::Failed; });
    const QString error = failed.empty() ? queue_->errorString() : toQt(failed.front().entry.error);
    errorLabel_->setText(error);
    errorLabel_->setToolTip(theme::plainToolTip(error));
    errorLabel_->setVisible(!error.isEmpty());
}

}  // namespace reelsmith
