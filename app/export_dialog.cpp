#include "app/export_dialog.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>

#include "app/dialogs.h"
#include "trainer/jobs/job_script.h"
#include "trainer/jobs/launch.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {

ExportDialog::ExportDialog(const Config& config, QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Export script"));
    resize(760, 600);
    const std::string script = shellScript(config, newRunFolder(config), enginePath());

    auto* view = new QPlainTextEdit;
    view->setPlainText(toQt(script));
    view->setProperty("role", "code");
    view->setAccessibleName(tr("The script"));
    view->setReadOnly(true);
    view->setLineWrapMode(QPlainTextEdit::NoWrap);

    auto* copy = new QPushButton(tr("Copy"));
    auto* close = new QPushButton(tr("Close"));
    auto* save = new QPushButton(tr("Save…"));
    save->setObjectName("saveScript");
    save->setProperty("role", "primary");
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(copy);
    buttons->addStretch();
    buttons->addWidget(close);
    buttons->addWidget(save);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(18, 16, 18, 16);
    layout->setSpacing(10);
    layout->addWidget(theme::label(tr("Shell script"), "title"));
    layout->addWidget(
        theme::paragraph(tr("It carries every setting and trains in a run folder of its own, which you can "
                            "open here to watch. Running it again continues that run."),
                         "muted"));
    layout->addWidget(view, 1);
    layout->addLayout(buttons);
    save->setDefault(true);

    connect(copy, &QPushButton::clicked, this,
            [script] { QApplication::clipboard()->setText(toQt(script)); });
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(save, &QPushButton::clicked, this, [this, script, name = config.name()] {
        const fs::path file = askSavePath(this, tr("Save script"), name + ".sh", tr("Shell scripts (*.sh)"));
        const auto write = [&] {
            writeAtomically(file, script);
            fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
        };
        if (file.empty() || !attempt(this, tr("The script was not saved"), write)) return;
        Q_EMIT saved(pathToQt(file));
        accept();
    });
}

}  // namespace reelsmith
