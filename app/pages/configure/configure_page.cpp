#include "app/pages/configure/configure_page.h"

#include <QApplication>
#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>

#include "app/core/preferences.h"
#include "app/pages/configure/field_states.h"
#include "app/pages/configure/form_panel.h"
#include "app/pages/configure/schedule_panel.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/yaml/document.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/editor/yaml_view.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

ConfigurePage::ConfigurePage(ConfigDraft* draft, const RunMonitor* monitor, const Machine* machine,
                             Navigator* navigator, QWidget* parent)
    : QStackedWidget(parent),
      draft_(draft),
      form_(new FormPanel(draft, monitor)),
      yaml_(new YamlView),
      schedules_(new SchedulePanel(draft, machine)),
      statusLabel_(theme::label({}, "done")),
      banner_(theme::wrappedLabel({}, "banner")) {
    auto* empty = new EmptyState(theme::Glyph::Sliders, tr("No config is open"),
                                 tr("Open a config or a run to edit its settings, or begin with a preset."));
    connect(empty->addButton("chooseConfig", tr("Open a config…")), &QPushButton::clicked, navigator,
            &Navigator::openConfigRequested);
    connect(empty->addButton("seePresets", tr("See the presets")), &QPushButton::clicked, this,
            [navigator] { navigator->show(Page::Start); });
    addWidget(empty);
    QSplitter* right =
        preferences::splitter("configureRight", Qt::Vertical, {makeYamlCard(), schedules_}, {72, 28});
    addWidget(preferences::splitter("configure", Qt::Horizontal, {form_, right}, {60, 40}));
    setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);

    yaml_->display(toQt(draft_->text()));
    yaml_->moveCursor(QTextCursor::Start);

    connect(navigator, &Navigator::problemsRequested, this, &ConfigurePage::revealFirstProblem);
    connect(draft_, &ConfigDraft::changed, this, [this] {
        if (isVisible()) display();
    });
    connect(draft_, &ConfigDraft::opened, this, [this] {
        yaml_->display(toQt(draft_->text()));
        yaml_->moveCursor(QTextCursor::Start);
        yaml_->highlightLine(0);
    });
    connect(yaml_, &YamlView::edited, this,
            [this] { draft_->typeText(yaml_->text().toStdString(), yaml_->cursorLine()); });
    connect(yaml_, &YamlView::cursorPositionChanged, this, &ConfigurePage::onYamlCursorMoved);
    connect(qobject_cast<QApplication*>(QApplication::instance()), &QApplication::focusChanged, form_,
            [this](QWidget*, QWidget* focused) {
                if (isVisible()) onFocusChanged(focused);
            });
}

QWidget* ConfigurePage::makeYamlCard() {
    yaml_->setObjectName("yaml");
    statusLabel_->setObjectName("configVerdict");
    banner_->setObjectName("configProblems");
    banner_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("YAML"), "heading"), 1);
    header->addWidget(statusLabel_);
    auto* card = new QFrame;
    QBoxLayout* layout = theme::makeCard(card, header);
    layout->addWidget(yaml_, 1);
    layout->addWidget(banner_);
    return card;
}

void ConfigurePage::showEvent(QShowEvent* /*event*/) {
    QApplication::instance()->installEventFilter(this);
    display();
}

void ConfigurePage::hideEvent(QHideEvent* /*event*/) {
    QApplication::instance()->removeEventFilter(this);
}

bool ConfigurePage::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() != QEvent::KeyPress && event->type() != QEvent::ShortcutOverride) return false;
    const auto* key = dynamic_cast<QKeyEvent*>(event);
    const bool undoes = key->matches(QKeySequence::Undo);
    if (!undoes && !key->matches(QKeySequence::Redo)) return false;
    if (watched != yaml_ && !form_->form()->isAncestorOf(qobject_cast<QWidget*>(watched))) return false;
    if (event->type() == QEvent::KeyPress) undoes ? draft_->undoStack()->undo() : draft_->undoStack()->redo();
    event->accept();
    return true;
}

void ConfigurePage::display() {
    setCurrentIndex(draft_->file().empty() ? 0 : 1);
    if (draft_->file().empty()) return;
    yaml_->display(toQt(draft_->text()));
    form_->display();
    schedules_->display();
    displayProblems();
    if (!focusedKey_.empty()) highlightFocusedSetting();
}

void ConfigurePage::displayProblems() {
    TextList lines;
    std::map<int, QString> errors;
    for (const Problem& problem : draft_->problems()) {
        lines.push_back(describe(problem).toStdString());
        if (problem.origin.line > 0) errors.emplace(problem.origin.line, describe(problem));
    }
    yaml_->setErrors(std::move(errors));
    banner_->setText(toQt(joinTruncated(lines, "\n")));
    banner_->setVisible(!lines.empty());
    statusLabel_->setText(lines.empty() ? tr("Valid") : toQt(pluralize(std::ssize(lines), "problem")));
    theme::setRole(statusLabel_, lines.empty() ? "done" : "failed");
}

void ConfigurePage::revealFirstProblem() {
    display();
    if (draft_->problems().empty()) return;
    const Problem first = draft_->problems().front();
    const Schema* schema = draft_->parsed().schema;
    if (schema != nullptr && schema->find(first.key) != nullptr) {
        form_->reveal(first.key);
    } else if (first.origin.line > 0) {
        yaml_->goToLine(first.origin.line);
    }
}

void ConfigurePage::onFocusChanged(QWidget* focused) {
    draft_->endTyping();
    while (focused != nullptr && qobject_cast<SettingField*>(focused) == nullptr)
        focused = focused->parentWidget();
    focusedKey_ = focused == nullptr ? "" : qobject_cast<SettingField*>(focused)->setting().key;
    highlightFocusedSetting();
}

void ConfigurePage::highlightFocusedSetting() {
    yaml_->highlightLine(focusedKey_.empty() || draft_->parsed().schema == nullptr
                             ? 0
                             : settingLines(draft_->text())[focusedKey_]);
}

/// Scrolls the form to the setting under the YAML cursor.
void ConfigurePage::onYamlCursorMoved() {
    const int line = yaml_->cursorLine();
    if (std::exchange(cursorLine_, line) == line || !yaml_->hasFocus() || draft_->parsed().schema == nullptr)
        return;
    std::pair<int, std::string> nearest;
    for (const auto& [key, start] : settingLines(draft_->text())) {
        if (start <= line) nearest = std::max(nearest, {start, key});
    }
    form_->form()->scrollTo(nearest.second);
}

}  // namespace reelsmith
