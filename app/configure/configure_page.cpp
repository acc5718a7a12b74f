#include "app/configure/configure_page.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTabWidget>

#include "trainer/base/strings.h"
#include "widgets/form/settings_form.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {

ConfigurePage::ConfigurePage(Session* session, QWidget* parent)
    : QFrame(parent),
      draft_(session->draft()),
      tabs_(new QTabWidget),
      form_(new SettingsForm),
      yaml_(new QPlainTextEdit),
      banner_(theme::paragraph({}, "banner")) {
    setProperty("role", "side");
    setMinimumWidth(300);
    yaml_->setObjectName("yaml");
    yaml_->setAccessibleName(tr("The config as YAML"));
    yaml_->setProperty("role", "code");
    yaml_->setLineWrapMode(QPlainTextEdit::NoWrap);
    yaml_->setTabChangesFocus(true);
    banner_->setObjectName("configProblems");
    banner_->setContentsMargins(8, 8, 8, 8);
    tabs_->addTab(form_, tr("Settings"));
    tabs_->addTab(yaml_, tr("YAML"));

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(tabs_, 1);
    layout->addWidget(banner_);

    connect(session, &Session::problemsRequested, this, &ConfigurePage::revealFirstProblem);
    connect(draft_, &ConfigDraft::changed, this, &ConfigurePage::display);
    connect(tabs_, &QTabWidget::currentChanged, this, &ConfigurePage::display);
    connect(form_, &SettingsForm::edited, draft_, &ConfigDraft::set);
    connect(form_, &SettingsForm::browseRequested, this, &ConfigurePage::browse);
    connect(yaml_, &QPlainTextEdit::textChanged, this,
            [this] { draft_->setText(yaml_->toPlainText().toStdString()); });
    display();
}

void ConfigurePage::display() {
    form_->display(draft_->parsed().schema, draft_->parsed().entries);
    if (yaml_->toPlainText() != toQt(draft_->text())) {
        const QSignalBlocker notAnEdit(yaml_);
        yaml_->setPlainText(toQt(draft_->text()));
    }

    const std::vector<Problem> unplaced = form_->showProblems(draft_->problems());
    TextList lines;
    for (Problem problem : tabs_->currentWidget() == yaml_ ? draft_->problems() : unplaced) {
        problem.origin.source = fs::path(problem.origin.source).filename();
        lines.push_back(problem.text());
    }
    banner_->setText(toQt(firstFew(lines, "\n")));
    banner_->setVisible(!lines.empty());
}

void ConfigurePage::revealFirstProblem() {
    if (draft_->parsed().schema == nullptr) tabs_->setCurrentWidget(yaml_);
    if (tabs_->currentWidget() == form_) form_->revealFirstProblem();
}

void ConfigurePage::browse(const std::string& key) {
    const QString folder = QFileDialog::getExistingDirectory(this, toQt(form_->field(key)->setting().label),
                                                             toQt(draft_->resolvedPath(key)));
    if (!folder.isEmpty()) draft_->set(key, folder.toStdString());
}

}  // namespace reelsmith
