#include "app/pages/configure/form_panel.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "app/pages/configure/field_states.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr auto levelPreference = "configure/advanced";
constexpr int sidebarWidth = 124;

}  // namespace

FormPanel::FormPanel(ConfigDraft* draft, const RunMonitor* monitor, QWidget* parent)
    : QFrame(parent),
      monitor_(monitor),
      draft_(draft),
      form_(new SettingsForm),
      recipe_(theme::label({}, "title")),
      search_(theme::searchField(tr("Search the settings"), tr("Search all settings"))),
      advanced_(theme::button("advancedLevel", tr("Advanced"))),
      sections_(new QListWidget),
      hiddenCountLabel_(theme::wrappedLabel({}, "help")),
      fixedLegend_(theme::label(tr("†  Fixed in this run"), "help")),
      emptyState_(new EmptyState(theme::Glyph::Sliders, {}, {})) {
    emptyState_->setObjectName("noSettings");
    auto* body = new QHBoxLayout;
    body->addLayout(makeSidebar());
    body->addWidget(form_, 1);
    body->addWidget(emptyState_, 1);
    QBoxLayout* layout = theme::makeCard(this, makeHeader());
    layout->addLayout(body, 1);
    connectForm();
    form_->setFilter(advanced_->isChecked(), {});

    connect(draft_, &ConfigDraft::opened, this, [this] {
        hasFields_ = false;
        search_->clear();
        if (isVisible()) display();
    });
    connect(monitor, &RunMonitor::runChanged, this, [this] {
        runTask_.cancel();
        run_.reset();
        generation_ = -1;
        if (isVisible()) display();
    });
    connect(monitor, &RunMonitor::statusChanged, this, [this] {
        if (isVisible()) readRun();
    });
}

QBoxLayout* FormPanel::makeHeader() {
    search_->addAction(theme::icon(theme::Glyph::Search, theme::muted), QLineEdit::LeadingPosition);
    QPushButton* basic = theme::button("basicLevel", tr("Basic"));
    basic->setToolTip(tr("The usual settings, and any that are not at their default"));
    advanced_->setToolTip(tr("Every setting"));

    auto* header = new QHBoxLayout;
    recipe_->setMinimumWidth(sidebarWidth);
    header->addWidget(recipe_);
    header->addSpacing(20);
    header->addWidget(search_, 1);
    auto* levels = new QButtonGroup(this);
    for (QPushButton* level : {basic, advanced_}) {
        level->setCheckable(true);
        levels->addButton(level);
        header->addWidget(level);
    }
    (preferences::value(levelPreference).toBool() ? advanced_ : basic)->setChecked(true);
    connect(advanced_, &QPushButton::toggled, this, [this](bool on) {
        preferences::setValue(levelPreference, on);
        applyFilter();
    });
    connect(search_, &QLineEdit::textChanged, this, &FormPanel::applyFilter);
    connect(search_, &QLineEdit::returnPressed, this, [this] { form_->reveal(form_->firstShown()); });
    return header;
}

QBoxLayout* FormPanel::makeSidebar() {
    sections_->setObjectName("sections");
    sections_->setAccessibleName(tr("Sections"));
    sections_->setProperty("role", "sections");
    sections_->setFixedWidth(sidebarWidth);
    sections_->setIconSize({14, 14});
    sections_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    hiddenCountLabel_->setFixedWidth(sidebarWidth);
    auto* sidebar = new QVBoxLayout;
    sidebar->setContentsMargins(0, 6, 0, 0);
    sidebar->setSpacing(3);
    sidebar->addWidget(sections_, 1);
    sidebar->addWidget(hiddenCountLabel_);
    sidebar->addSpacing(6);
    sidebar->addWidget(theme::label(tr("●  Not the default"), "legendChanged"));
    sidebar->addWidget(theme::label(tr("▎ Not saved"), "legendUnsaved"));
    sidebar->addWidget(fixedLegend_);
    fixedLegend_->setToolTip(tr("The open run cannot be continued with another value"));
    return sidebar;
}

void FormPanel::connectForm() {
    connect(form_, &SettingsForm::edited, this,
            [this](const std::string& key, const RawValue& entry, bool typed) {
                typed ? draft_->type(key, entry) : draft_->set(key, entry);
            });
    connect(form_, &SettingsForm::resetRequested, draft_, &ConfigDraft::reset);
    connect(form_, &SettingsForm::browseRequested, this, &FormPanel::browse);
    connect(form_, &SettingsForm::sectionsChanged, this, &FormPanel::listSections);
    connect(form_, &SettingsForm::scrolledTo, this, [this](const QString& title) {
        const QSignalBlocker blocker(sections_);
        sections_->setCurrentItem(sections_->findItems(title, Qt::MatchExactly).value(0));
    });
    connect(sections_, &QListWidget::itemSelectionChanged, this, [this] {
        const int row = sections_->currentRow();
        if (row < 0) return;
        const QSignalBlocker blocker(form_);  // the last sections cannot reach the top
        form_->scrollToSection(form_->sections().at(row).title);
    });
}

void FormPanel::display() {
    readRun();
    const Schema* schema = draft_->parsed().schema;
    form_->setEnabled(schema != nullptr);
    if (schema != nullptr) {
        recipe_->setText(toQt(schema->title));
        recipe_->setToolTip(theme::plainToolTip(toQt(schema->summary)));
        form_->display(*schema, fieldStates(*draft_, run_));
        if (!std::exchange(hasFields_, true)) applyFilter();
    } else if (!hasFields_) {
        recipe_->setText(tr("Settings"));
    }
    fixedLegend_->setVisible(run_.has_value());
    updateEmptyState();
}

void FormPanel::reveal(const std::string& key) {
    search_->clear();
    form_->reveal(key);
    updateEmptyState();
}

void FormPanel::applyFilter() {
    form_->setFilter(advanced_->isChecked(), search_->text());
    updateEmptyState();
}

void FormPanel::listSections() {
    const QSignalBlocker blocker(sections_);
    sections_->clear();
    for (const SettingsForm::Section& section : form_->sections()) {
        auto* item = new QListWidgetItem(section.title, sections_);
        if (!section.hasError) continue;
        item->setIcon(theme::icon(theme::Glyph::Warning, theme::danger));
        item->setToolTip(tr("A setting in this section needs attention"));
    }
}

void FormPanel::updateEmptyState() {
    const bool isEmpty = !hasFields_ || form_->sections().empty();
    if (!hasFields_) {
        emptyState_->setText(tr("The YAML needs attention"),
                             tr("The form appears once it is valid and names a recipe."));
    } else if (isEmpty) {
        emptyState_->setText(tr("No setting matches"),
                             tr("The search covers the key, label and help of every setting."));
    }
    emptyState_->setVisible(isEmpty);
    form_->setVisible(!isEmpty);
    sections_->setEnabled(hasFields_);
    const bool levelHides = !isEmpty && search_->text().trimmed().isEmpty() && form_->hiddenCount() > 0;
    hiddenCountLabel_->setText(levelHides ? tr("%1 more in Advanced").arg(form_->hiddenCount()) : QString());
}

/// Each engine start rewrites the run's saved config.
void FormPanel::readRun() {
    const int64_t generation = monitor_->status().generation;
    if (monitor_->folder() == nullptr || std::exchange(generation_, generation) == generation) return;
    runTask_.run([folder = monitor_->folder()->root()](
                     const std::stop_token&) { return loadSavedConfig(recipeCatalog(), folder); },
                 [this](Config record) {
                     run_ = std::move(record);
                     display();
                 },
                 [](const QString&) {});  // a run without a saved config fixes no settings yet
}

void FormPanel::browse(const std::string& key, PathKind kind) {
    const Setting setting = form_->field(key)->setting();
    const QString title = toQt(setting.label);
    const std::string current = draft_->resolvedPath(key);
    const fs::path start = current.starts_with('/') ? fs::path(current) : draft_->file().parent_path();
    const fs::path path =
        kind == PathKind::Folder ? askFolder(this, title, start) : askOpenFile(this, title, start);
    if (path.empty()) return;
    if (!setting.isPathList()) return draft_->set(key, path.string());
    TextList paths = listItemsOf(setting, entryOf(setting, draft_->parsed().entries));
    paths.push_back(path);
    draft_->set(key, paths);
}

}  // namespace reelsmith
