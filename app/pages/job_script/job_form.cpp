#include "app/pages/job_script/job_form.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QScrollArea>
#include <QTabBar>

#include <span>

#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

struct Section {
    const char* title;
    std::vector<TextList> rows;
};

const std::vector<Section>& sections() {
    static const std::vector<Section> all{{QT_TRANSLATE_NOOP("reelsmith::JobForm", "Resources"),
                                           {{"nodes", "gpus", "cpu-ranks"},
                                            {"cpus", "memory", "gpu-type"},
                                            {"time", "save-seconds"},
                                            {"partition", "account"},
                                            {"master-addr", "master-port"}}},
                                          {QT_TRANSLATE_NOOP("reelsmith::JobForm", "Where it runs"),
                                           {{"engine"}, {"map"}, {"setup"}, {"sbatch"}}}};
    return all;
}

QString summaryOf(JobKind kind) {
    if (kind == JobKind::Slurm)
        return JobForm::tr(
            "For sbatch. The job saves before its time limit or on pre-emption, requeues itself and "
            "continues.");
    if (kind == JobKind::Torchrun)
        return JobForm::tr(
            "PyTorch's launcher starts the ranks. With several nodes, run the script on each, with its "
            "NODE_RANK.");
    return JobForm::tr(
        "Trains on one machine, with no launcher. Running the script again continues the run.");
}

}  // namespace

JobForm::JobForm(QWidget* parent)
    : QWidget(parent), kinds_(new QTabBar), summary_(theme::wrappedLabel({}, "muted")) {
    kinds_->setObjectName("job.kind");
    kinds_->setAccessibleName(tr("Kind of script"));
    kinds_->setDrawBase(false);
    for (const QString& name : {tr("Shell"), tr("torchrun"), tr("Slurm")}) kinds_->addTab(name);

    auto* content = new QWidget;
    content->setProperty("role", "sheet");
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins(16, 12, 16, 14);
    rows->setSpacing(9);
    rows->addWidget(summary_);
    for (const Section& section : sections()) {
        rows->addWidget(theme::label(tr(section.title).toUpper(), "section"));
        for (const TextList& keys : section.rows) {
            auto* row = new QHBoxLayout;
            rows->addLayout(row);
            for (const auto& key : keys)
                row->addWidget(fields_.emplace_back(makeField(*findJobOption(key))).container, 1);
            // Below the whole row, since a third of it is too narrow for a sentence.
            for (const Field& field : std::span(fields_).last(keys.size())) rows->addWidget(field.error);
        }
    }
    rows->addStretch(1);

    auto* scroll = new QScrollArea;
    scroll->setWidgetResizable(true);
    scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroll->setFocusPolicy(Qt::NoFocus);
    scroll->setWidget(content);
    auto* tabs = new QFrame;
    tabs->setProperty("role", "bar");
    auto* tabsLayout = new QHBoxLayout(tabs);
    tabsLayout->setContentsMargins(0, 0, 0, 0);
    tabsLayout->addWidget(kinds_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(tabs);
    layout->addWidget(scroll, 1);

    connect(kinds_, &QTabBar::currentChanged, this, [this] {
        showFieldsOfKind();
        Q_EMIT edited();
    });
    showFieldsOfKind();
}

JobForm::Field JobForm::makeField(const JobOption& option) {
    Field field{.option = &option,
                .container = new QWidget,
                .editor = nullptr,
                .error = theme::wrappedLabel({}, "error")};
    if (option.isList) {
        auto* lines = new QPlainTextEdit;
        lines->setPlaceholderText(toQt(option.hint));
        lines->setProperty("lines", "code");
        lines->setTabChangesFocus(true);
        lines->setLineWrapMode(QPlainTextEdit::NoWrap);
        lines->setFixedHeight(62);
        connect(lines, &QPlainTextEdit::textChanged, this, &JobForm::edited);
        field.editor = lines;
    } else {
        auto* line = new QLineEdit;
        line->setPlaceholderText(toQt(option.hint));
        connect(line, &QLineEdit::textChanged, this, &JobForm::edited);
        field.editor = line;
    }
    field.editor->setObjectName(toQt("job." + option.key));
    field.editor->setAccessibleName(toQt(option.label));
    field.editor->setAccessibleDescription(toQt(option.help));
    field.container->setToolTip(toQt(option.help));
    field.error->setObjectName(toQt("error." + option.key));
    field.error->hide();

    auto* layout = new QVBoxLayout(field.container);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(3);
    layout->addWidget(theme::label(toQt(option.label)));
    layout->addWidget(field.editor);
    return field;
}

void JobForm::showFieldsOfKind() {
    const auto kind = static_cast<JobKind>(kinds_->currentIndex());
    summary_->setText(summaryOf(kind));
    for (const Field& field : fields_) field.container->setVisible(field.option->appliesTo(kind));
}

JobEntries JobForm::entries() const {
    JobEntries entries{{"kind", std::string(jobKindNames.at(kinds_->currentIndex()))}};
    for (const Field& field : fields_) {
        if (const auto* lines = qobject_cast<QPlainTextEdit*>(field.editor)) {
            const std::string text = lines->toPlainText().toStdString();
            if (!text.empty()) entries[field.option->key] = split(text, '\n');
        } else if (const QString text = qobject_cast<QLineEdit*>(field.editor)->text(); !text.isEmpty()) {
            entries[field.option->key] = text.toStdString();
        }
    }
    return entries;
}

void JobForm::setEntries(const JobEntries& entries) {
    const QSignalBlocker blocker(this);
    kinds_->setCurrentIndex(static_cast<int>(kindOf(entries)));
    for (const Field& field : fields_) {
        const auto entry = entries.find(field.option->key);
        const bool given = entry != entries.end();
        if (auto* lines = qobject_cast<QPlainTextEdit*>(field.editor)) {
            QStringList items;
            for (const auto& item : given ? std::get<TextList>(entry->second) : TextList())
                items << toQt(item);
            lines->setPlainText(items.join('\n'));
        } else {
            qobject_cast<QLineEdit*>(field.editor)
                ->setText(given ? toQt(std::get<std::string>(entry->second)) : "");
        }
    }
}

std::vector<Problem> JobForm::showProblems(const std::vector<Problem>& problems) {
    std::vector<Problem> unplaced = problems;
    for (const Field& field : fields_) {
        const auto isHere = [&](const Problem& problem) { return problem.key == field.option->key; };
        const auto problem = std::ranges::find_if(problems, isHere);
        const bool hasError = problem != problems.end();
        field.error->setText(hasError ? toQt(field.option->label + ": " + problem->message) : "");
        field.error->setVisible(hasError);
        theme::setRole(field.editor, hasError ? "invalid" : "");
        std::erase_if(unplaced, isHere);
    }
    return unplaced;
}

}  // namespace reelsmith
