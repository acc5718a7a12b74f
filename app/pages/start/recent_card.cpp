#include "app/pages/start/recent_card.h"

#include <QAction>
#include <QBoxLayout>
#include <QDateTime>
#include <QFileInfo>
#include <QLabel>
#include <QPushButton>

#include "app/core/async/async_task.h"
#include "trainer/base/errors.h"
#include "trainer/run/control/liveness.h"
#include "widgets/common/command_link.h"
#include "widgets/common/qt_text.h"
#include "widgets/run/run_summary.h"

namespace reelsmith {
namespace {

using preferences::Recent;

struct Note {
    QString text;
    theme::Color color = theme::muted;
};

Note readNote(Recent kind, const fs::path& path) {
    const QFileInfo info(pathToQt(path));
    if (!info.exists()) return {QObject::tr("Not found"), theme::faint};
    if (kind == Recent::Configs) return {QLocale().toString(info.lastModified(), "d MMM, HH:mm")};
    try {
        const RunFolder folder(path);
        RunStatus status = readStatus(folder).value_or(RunStatus{});
        if (status.isActive() && !Liveness(folder).observe(status)) status.state = RunState::Failed;
        return {QObject::tr("%1 · %L2 of %L3")
                    .arg(stateTitle(status.state))
                    .arg(status.step)
                    .arg(status.totalSteps),
                stateColor(status.state)};
    } catch (const BadInput&) {
        return {QObject::tr("Cannot be read"), theme::danger};
    }
}

}  // namespace

RecentCard::RecentCard(Recent kind, Navigator* navigator, QWidget* parent)
    : QFrame(parent),
      kind_(kind),
      navigator_(navigator),
      none_(theme::wrappedLabel(
          kind == Recent::Runs
              ? tr("Runs that you start or open are listed here, with how far they have come.")
              : tr("Configs that you open or save are listed here."),
          "muted")) {
    const bool runs = kind == Recent::Runs;
    setObjectName(runs ? "recentRuns" : "recentConfigs");
    QPushButton* open = theme::button(runs ? "browseRuns" : "browseConfigs", tr("Open…"), "chip");
    open->setAccessibleName(runs ? tr("Open a run") : tr("Open a config"));
    connect(open, &QPushButton::clicked, navigator,
            runs ? &Navigator::openRunRequested : &Navigator::openConfigRequested);
    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(runs ? tr("Recent runs") : tr("Recent configs"), "title"), 1);
    header->addWidget(open);
    QBoxLayout* layout = theme::makeCard(this, header);
    list_ = new QVBoxLayout;
    list_->setSpacing(0);
    layout->addWidget(none_);
    layout->addLayout(list_);
    layout->addStretch();
}

void RecentCard::rebuild(const std::vector<fs::path>& paths) {
    paths_ = paths;
    for (CommandLink* row : std::exchange(rows_, {})) {
        row->hide();
        row->deleteLater();
    }
    for (const fs::path& path : paths) {
        auto* row = new CommandLink(kind_ == Recent::Runs ? theme::Glyph::Chart : theme::Glyph::File,
                                    pathToQt(path.filename()), pathToQt(path.parent_path()));
        new AsyncTask(row);
        row->elideDetailAtStart();
        row->setContextMenuPolicy(Qt::ActionsContextMenu);
        connect(row->addAction(tr("Remove from this list")), &QAction::triggered, this, [this, path] {
            preferences::removeRecent(kind_, path);
            refresh();
        });
        connect(row, &CommandLink::clicked, this, [this, path] { navigator_->open(path); });
        list_->addWidget(rows_.emplace_back(row));
    }
    none_->setVisible(paths.empty());
}

void RecentCard::refresh() {
    std::vector<fs::path> paths = preferences::recent(kind_);
    paths.resize(std::min<size_t>(paths.size(), kind_ == Recent::Runs ? 6 : 3));

    if (paths != paths_) rebuild(paths);
    // A task for each row, so that one on a dead mount does not hold up the others.
    for (size_t i = 0; CommandLink* row : std::as_const(rows_)) {
        const fs::path& path = paths_.at(i++);
        auto* task = row->findChild<AsyncTask*>();
        if (task->isBusy()) continue;
        task->run([kind = kind_, path](const std::stop_token&) { return readNote(kind, path); },
                  [row](const Note& note) { row->setNote(note.text, note.color); },
                  [this](const QString& reason) { navigator_->showMessage(reason); });
    }
}

}  // namespace reelsmith
