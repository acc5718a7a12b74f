#include "app/window/import_dialog.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QScreen>
#include <QTreeWidget>

#include <algorithm>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

using Kind = ImportNote::Kind;
using Rows = QList<QStringList>;

void addGroup(QTreeWidget* tree, const QString& title, theme::Color color, const Rows& rows) {
    if (rows.empty()) return;
    auto* group = new QTreeWidgetItem(tree, {QString("%1 (%2)").arg(title).arg(rows.size())});
    QFont bold = tree->font();
    bold.setBold(true);
    group->setFont(0, bold);
    group->setForeground(0, color());
    for (const QStringList& cells : rows) {
        auto* row = new QTreeWidgetItem(group, cells);
        for (const int column : {0, 1}) row->setToolTip(column, theme::plainToolTip(cells.at(column)));
    }
    group->setExpanded(true);
}

QTreeWidget* makeReport(const ImportedConfig& imported) {
    auto* tree = new QTreeWidget;
    tree->setObjectName("importReport");
    tree->setAccessibleName(ImportDialog::tr("What became of each key"));
    tree->setHeaderLabels({ImportDialog::tr("Key"), ImportDialog::tr("In Reelsmith")});
    tree->setTextElideMode(Qt::ElideMiddle);
    tree->header()->resizeSection(0, 400);
    const auto addNotes = [&](Kind kind, theme::Color color) {
        Rows rows;
        for (const ImportNote& note : imported.notes) {
            if (note.kind == kind) rows << QStringList{toQt(note.key), toQt(note.text)};
        }
        addGroup(tree, toQt(std::string(noteHeading(kind))), color, rows);
    };
    Rows unresolved;
    for (const Problem& problem : imported.unresolved)
        unresolved << QStringList{toQt(problem.key), toQt(problem.message)};
    addNotes(Kind::Unsupported, theme::danger);
    addNotes(Kind::Unknown, theme::danger);
    addGroup(tree, ImportDialog::tr("To fill in"), theme::accent, unresolved);
    addNotes(Kind::Renamed, theme::green);
    addNotes(Kind::NoEffect, theme::muted);
    return tree;
}

}  // namespace

ImportDialog::ImportDialog(const ImportedConfig& imported, QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Import a config"));
    resize(QSize(1040, 640).boundedTo(screen()->availableSize()));
    const bool isWhole =
        std::ranges::all_of(imported.notes, [](const ImportNote& note) { return note.kind > Kind::Unknown; });

    QPushButton* cancel = theme::button("cancelImport", tr("Cancel"));
    QPushButton* open = theme::button("openImport", tr("Open the config"), "primary");
    open->setDefault(true);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(open, &QPushButton::clicked, this, &QDialog::accept);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(theme::label(tr("The file itself is left as it is."), "muted"), 1);
    buttons->addWidget(cancel);
    buttons->addWidget(open);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 16, 16, 16);
    layout->setSpacing(theme::gap);
    layout->addWidget(theme::label(
        tr("From %1 to the recipe %2").arg(toQt(imported.program), toQt(imported.recipe)), "title"));
    layout->addWidget(isWhole
                          ? theme::wrappedLabel(tr("Every key is accounted for."), "muted")
                          : theme::wrappedLabel(tr("Some keys could not be carried over, so training will "
                                                   "differ. They are noted at the top of the config."),
                                                "caution"));
    layout->addWidget(makeReport(imported), 1);
    if (imported.sources) {
        layout->addWidget(theme::wrappedLabel(
            tr("Opening it writes the list of its datasets to %1.").arg(pathToQt(imported.sources->file)),
            "muted"));
    }
    layout->addLayout(buttons);
}

}  // namespace reelsmith
