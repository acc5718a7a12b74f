#include "app/pages/job_script/job_script_dialog.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScreen>
#include <QScrollBar>

#include "app/core/dialogs.h"
#include "app/pages/job_script/job_form.h"
#include "app/pages/job_script/profile_bar.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/jobs/scripts/job_script.h"
#include "widgets/common/qt_text.h"
#include "widgets/editor/shell_highlighter.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

QString usageOf(const JobSpec& spec) {
    if (spec.kind == JobKind::Slurm) return JobScriptDialog::tr("Submit it with sbatch.");
    if (spec.nodes > 1)
        return JobScriptDialog::tr("Run it on each node, with NODE_RANK from 0 to %1.").arg(spec.nodes - 1);
    return JobScriptDialog::tr("Run it with bash.");
}

}  // namespace

JobScriptDialog::JobScriptDialog(Config config, QWidget* parent)
    : QDialog(parent),
      config_(std::move(config)),
      newFolder_(newRunFolder(config_).root()),
      profiles_(new ProfileBar),
      form_(new JobForm),
      runFolder_(new QLineEdit(pathToQt(newFolder_))),
      preview_(new QPlainTextEdit),
      notes_(theme::wrappedLabel({}, "caution")),
      usage_(theme::wrappedLabel({}, "muted")),
      copy_(new QPushButton(tr("Copy"))),
      save_(new QPushButton(tr("Save script…"))) {
    setWindowTitle(tr("Export script"));
    resize(QSize(1240, 800).boundedTo(screen()->availableSize()));

    auto* side = new QFrame;
    side->setProperty("role", "side");
    side->setFixedWidth(420);
    auto* sideLayout = new QVBoxLayout(side);
    sideLayout->setContentsMargins(0, 0, 0, 0);
    sideLayout->addWidget(form_);
    auto* body = new QHBoxLayout;
    body->addWidget(side);
    body->addLayout(makePreview(), 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(profiles_);
    layout->addLayout(body, 1);
    save_->setDefault(true);

    const auto takeProfile = [this] {
        form_->setEntries(profiles_->currentEntries());
        refresh();
    };
    connect(profiles_, &ProfileBar::currentChanged, this, takeProfile);
    connect(form_, &JobForm::edited, this, &JobScriptDialog::refresh);
    connect(runFolder_, &QLineEdit::textChanged, this, &JobScriptDialog::refresh);
    connect(copy_, &QPushButton::clicked, this, &JobScriptDialog::copy);
    connect(save_, &QPushButton::clicked, this, &JobScriptDialog::save);
    takeProfile();
}

QLayout* JobScriptDialog::makePreview() {
    runFolder_->setObjectName("runFolder");
    runFolder_->setAccessibleName(tr("Run folder"));
    runFolder_->setPlaceholderText(pathToQt(newFolder_));
    runFolder_->setToolTip(tr("It is mapped like any other path. One that holds a run continues it."));
    auto* folderRow = new QHBoxLayout;
    folderRow->addWidget(theme::label(tr("Run folder")));
    folderRow->addWidget(runFolder_, 1);

    preview_->setObjectName("script");
    preview_->setProperty("role", "code");
    preview_->setAccessibleName(tr("The script"));
    preview_->setReadOnly(true);
    preview_->setLineWrapMode(QPlainTextEdit::NoWrap);
    new ShellHighlighter(preview_->document());
    notes_->setObjectName("scriptNotes");
    notes_->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* close = new QPushButton(tr("Close"));
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    copy_->setObjectName("copyScript");
    save_->setObjectName("saveScript");
    save_->setProperty("role", "primary");
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(usage_, 1);
    for (QPushButton* button : {close, copy_, save_}) buttons->addWidget(button);

    auto* layout = new QVBoxLayout;
    layout->setContentsMargins(16, 12, 16, 14);
    layout->setSpacing(10);
    layout->addLayout(folderRow);
    layout->addWidget(preview_, 1);
    layout->addWidget(notes_);
    layout->addLayout(buttons);
    return layout;
}

void JobScriptDialog::refresh() {
    const JobEntries entries = form_->entries();
    profiles_->setFormEntries(entries);
    QStringList notes;
    std::vector<Problem> problems;
    try {
        const JobSpec spec = parseJobSpec(entries);
        const QString folder = runFolder_->text();
        JobScript script =
            jobScript(config_, RunFolder(folder.isEmpty() ? newFolder_ : toPath(folder)), enginePath(), spec);
        script_ = std::move(script.text);
        for (const auto& warning : script.warnings) notes << tr("Warning: %1").arg(toQt(warning));
        usage_->setText(usageOf(spec));
    } catch (const ConfigError& error) {
        problems = error.problems();
    }
    for (const Problem& problem : form_->showProblems(problems)) notes << toQt(problem.text());
    const bool isValid = problems.empty();
    if (!isValid) usage_->setText(tr("Correct what is marked in red."));
    notes_->setText(notes.join('\n'));
    notes_->setVisible(!notes.isEmpty());
    theme::setRole(notes_, isValid ? "caution" : "banner");
    for (QWidget* needsScript : std::initializer_list<QWidget*>{preview_, copy_, save_})
        needsScript->setEnabled(isValid);

    const int scrolled = preview_->verticalScrollBar()->value();
    preview_->setPlainText(toQt(script_));
    preview_->verticalScrollBar()->setValue(scrolled);
}

void JobScriptDialog::copy() {
    QApplication::clipboard()->setText(toQt(script_));
    usage_->setText(tr("Copied."));
    profiles_->saveLastUsed();
}

void JobScriptDialog::save() {
    const fs::path file =
        askSavePath(this, tr("Save script"), config_.name() + ".sh", tr("Shell scripts (*.sh)"));
    const auto write = [&] {
        writeAtomically(file, script_);
        fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
    };
    if (file.empty() || !runOrShowError(this, tr("The script was not saved"), write)) return;
    profiles_->saveLastUsed();
    Q_EMIT saved(pathToQt(file));
    accept();
}

}  // namespace reelsmith
