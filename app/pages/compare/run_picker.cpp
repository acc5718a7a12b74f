#include "app/pages/compare/run_picker.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

using Paths = std::vector<fs::path>;

/// `folder` if it is a run, and else the runs in it.
Paths runsAt(const fs::path& folder) {
    if (RunFolder(folder).containsRun()) return {RunFolder(folder).root()};
    Paths runs;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
        const RunFolder run(entry.path());
        if (!entry.path().filename().string().starts_with('.') && run.containsRun())
            runs.push_back(run.root());
    }
    std::ranges::sort(runs);
    return runs;
}

}  // namespace

RunPicker::RunPicker(const RunMonitor* monitor, Navigator* navigator, QWidget* parent)
    : QFrame(parent),
      monitor_(monitor),
      navigator_(navigator),
      search_(theme::searchField(tr("Search the runs"), tr("Search"))),
      list_(new QListWidget) {
    list_->setObjectName("runPicker");
    list_->setAccessibleName(tr("Runs to compare"));
    list_->setTextElideMode(Qt::ElideMiddle);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->setMinimumWidth(170);
    QPushButton* add = theme::button("addRuns", tr("Add…"), "chip");
    add->setToolTip(tr("Add a run, or all the runs in a folder"));

    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("Runs"), "heading"), 1);
    header->addWidget(add);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addWidget(search_);
    layout->addWidget(list_, 1);

    for (const QString& path : preferences::value("compare/ticked").toStringList())
        itemFor(toPath(path))->setCheckState(Qt::Checked);
    connect(add, &QPushButton::clicked, this, &RunPicker::browse);
    connect(search_, &QLineEdit::textChanged, this, [this](const QString& searchText) {
        for (int row = 0; row < list_->count(); ++row)
            list_->item(row)->setHidden(!list_->item(row)->text().contains(searchText, Qt::CaseInsensitive));
    });
    connect(list_, &QListWidget::itemChanged, this, [this] {
        QStringList paths;
        for (const fs::path& path : checkedRuns()) paths << pathToQt(path);
        preferences::setValue("compare/ticked", paths);
        Q_EMIT checkedChanged();
    });
}

QListWidgetItem* RunPicker::itemFor(const fs::path& run) {
    for (int row = 0; row < list_->count(); ++row) {
        if (list_->item(row)->data(Qt::UserRole) == pathToQt(run)) return list_->item(row);
    }
    auto* item = new QListWidgetItem(pathToQt(run.filename()));
    item->setData(Qt::UserRole, pathToQt(run));
    item->setToolTip(theme::plainToolTip(pathToQt(run)));
    item->setCheckState(Qt::Unchecked);
    item->setSizeHint({0, 28});
    list_->addItem(item);
    item->setHidden(!item->text().contains(search_->text(), Qt::CaseInsensitive));
    return item;
}

std::vector<fs::path> RunPicker::checkedRuns() const {
    Paths paths;
    for (int row = 0; row < list_->count(); ++row) {
        if (list_->item(row)->checkState() == Qt::Checked)
            paths.push_back(toPath(list_->item(row)->data(Qt::UserRole).toString()));
    }
    return paths;
}

void RunPicker::refresh() {
    Paths folders = preferences::recent(preferences::Recent::Runs);
    if (const RunFolder* run = monitor_->folder()) {
        if (std::exchange(watched_, run->root()) != run->root())
            itemFor(watched_)->setCheckState(Qt::Checked);
        folders.insert(folders.begin(), watched_.parent_path());
    }
    listTask_.run(
        [folders](const std::stop_token&) {
            Paths runs;
            for (const fs::path& place : folders) std::ranges::copy(runsAt(place), std::back_inserter(runs));
            return runs;
        },
        [this](const Paths& runs) {
            for (const fs::path& run : runs) itemFor(run);
        },
        [this](const QString& reason) { navigator_->showMessage(reason); });
}

void RunPicker::browse() {
    const fs::path folder = askFolder(this, tr("Add a run, or a folder of runs"), watched_.parent_path());
    if (folder.empty()) return;
    addTask_.run(
        [folder](const std::stop_token&) {
            Paths runs = runsAt(folder);
            if (runs.empty()) throw BadInput("{} is not a run folder, and holds none", folder.string());
            return runs;
        },
        [this](const Paths& runs) {
            const size_t maxChecked = 8;  // as many as there are colours
            for (const fs::path& run : runs) {
                QListWidgetItem* item = itemFor(run);
                if (runs.size() <= maxChecked) item->setCheckState(Qt::Checked);
            }
        },
        [this](const QString& reason) { showError(this, tr("Nothing was added"), reason); });
}

}  // namespace reelsmith
