#include "widgets/form/settings_form.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QLabel>
#include <QScrollBar>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int fieldsAtOnce = 14;  // about a screenful

QString titleOf(const std::string& section) {
    if (section.empty()) return SettingsForm::tr("General");
    return section == "ema" ? "EMA" : toQt(section).left(1).toUpper() + toQt(section).mid(1);
}

}  // namespace

SettingsForm::SettingsForm(QWidget* parent) : QScrollArea(parent) {
    setAccessibleName(tr("Settings"));
    setProperty("role", "sheet");
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    deferredTimer_.setSingleShot(true);
    deferredTimer_.setInterval(15);
    connect(&deferredTimer_, &QTimer::timeout, this, [this] { updateLayout(fieldsAtOnce); });
    connect(verticalScrollBar(), &QScrollBar::valueChanged, this, &SettingsForm::reportPosition);
}

void SettingsForm::build(const Schema& schema) {
    schema_ = &schema;
    rows_.clear();
    groups_.clear();
    auto* content = new QWidget;
    content->setProperty("role", "sheet");
    auto* layout = new QVBoxLayout(content);
    layout->setContentsMargins(0, 0, 0, 10);
    layout->setSpacing(2);
    for (const bool topLevel : {false, true}) {  // the top-level settings are the least often changed
        for (const Setting& setting : schema.settings) {
            if (setting.section().empty() != topLevel) continue;
            const QString title = titleOf(setting.section());
            rows_.push_back({&setting, title});
            if (groups_.contains(title)) continue;
            auto* group = groups_[title] = new QWidget;
            auto* fields = new QVBoxLayout(group);
            fields->setContentsMargins(0, 0, 0, 0);
            fields->setSpacing(0);
            fields->addWidget(theme::label(title.toUpper(), "formSection"));
            layout->addWidget(group);
        }
    }
    layout->addStretch();
    setWidget(content);
}

void SettingsForm::display(const Schema& schema, std::map<std::string, FieldState> states) {
    states_ = std::move(states);
    if (&schema != schema_) build(schema);
    for (Row& row : rows_) {
        row.shown = row.shown || matchesFilter(row);
        if (row.field != nullptr) row.field->display(states_.at(row.setting->key));
    }
    updateLayout(fieldsAtOnce);
}

void SettingsForm::setFilter(bool advanced, const QString& search) {
    advanced_ = advanced;
    words_ = search.split(' ', Qt::SkipEmptyParts);
    for (Row& row : rows_) row.shown = matchesFilter(row);
    updateLayout(fieldsAtOnce);
    verticalScrollBar()->setValue(0);
    reportPosition();
}

bool SettingsForm::matchesFilter(const Row& row) const {
    const Setting& setting = *row.setting;
    const FieldState& state = states_.at(setting.key);
    if (words_.isEmpty())
        return advanced_ || setting.basic || state.differsFromDefault || state.unsaved ||
               !state.error.isEmpty();
    const QString all = toQt(setting.key + " " + setting.label + " " + setting.help);
    return std::ranges::all_of(words_,
                               [&](const QString& word) { return all.contains(word, Qt::CaseInsensitive); });
}

void SettingsForm::updateLayout(int budget) {
    std::vector<Section> sections;
    bool made = false;
    for (Row& row : rows_) {
        if (row.shown && row.field == nullptr && budget-- > 0) {
            makeField(row);
            made = true;
        }
        if (row.field != nullptr && row.field->isHidden() == row.shown) row.field->setVisible(row.shown);
        if (!row.shown) continue;
        if (sections.empty() || sections.back().title != row.section) sections.push_back({row.section});
        if (!states_.at(row.setting->key).error.isEmpty()) sections.back().hasError = true;
    }
    for (const auto& [title, group] : groups_)
        group->setVisible(std::ranges::count(sections, title, &Section::title) > 0);
    if (made) updateTabOrder();
    if (budget < 0) deferredTimer_.start();
    if (sections_ == sections) return;
    sections_ = std::move(sections);
    Q_EMIT sectionsChanged();
    reportPosition();
}

void SettingsForm::makeField(Row& row) {
    QWidget* group = groups_.at(row.section);
    const auto isAbove = [&](const Row& other) {
        return &other < &row && other.section == row.section && other.field != nullptr;
    };
    const auto place = static_cast<int>(std::ranges::count_if(rows_, isAbove)) + 1;
    const std::string key = row.setting->key;
    row.field = new SettingField(*row.setting, group);
    row.field->hide();
    row.field->display(states_.at(key));
    qobject_cast<QBoxLayout*>(group->layout())->insertWidget(place, row.field);
    connect(row.field, &SettingField::edited, this,
            [this, key](const RawValue& entry, bool typed) { Q_EMIT edited(key, entry, typed); });
    connect(row.field, &SettingField::resetRequested, this, [this, key] { Q_EMIT resetRequested(key); });
    connect(row.field, &SettingField::browseRequested, this,
            [this, key](PathKind kind) { Q_EMIT browseRequested(key, kind); });
}

/// Fields are not created in their visual order.
void SettingsForm::updateTabOrder() {
    QWidget* previous = this;
    for (const Row& row : rows_) {
        if (row.field == nullptr) continue;
        for (QWidget* control : row.field->controls()) setTabOrder(std::exchange(previous, control), control);
    }
}

/// Creates all fields and lays them out now, which takes a pass for each level of layouts.
void SettingsForm::flushLayout() {
    updateLayout(static_cast<int>(rows_.size()));
    for (int level = 0; level < 4; ++level)
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
}

void SettingsForm::reportPosition() {
    if (sections_.empty()) return;
    const int top = verticalScrollBar()->value();
    QString title = sections_.front().title;
    for (const Section& section : sections_) {
        if (top > 0 && groups_.at(section.title)->y() <= top + viewport()->height() / 8)
            title = section.title;
    }
    Q_EMIT scrolledTo(title);
}

std::ptrdiff_t SettingsForm::indexOf(std::string_view key) const {
    const auto found = std::ranges::find_if(rows_, [&](const Row& row) { return row.setting->key == key; });
    return found == rows_.end() ? -1 : found - rows_.begin();
}

int SettingsForm::hiddenCount() const {
    return static_cast<int>(std::ranges::count(rows_, false, &Row::shown));
}

bool SettingsForm::isShown(std::string_view key) const {
    return indexOf(key) >= 0 && rows_[indexOf(key)].shown;
}

std::string SettingsForm::firstShown() const {
    const auto first = std::ranges::find(rows_, true, &Row::shown);
    return first == rows_.end() ? "" : first->setting->key;
}

void SettingsForm::scrollToSection(const QString& title) {
    const QWidget* group = groups_.at(title);
    flushLayout();
    verticalScrollBar()->setValue(group->y());
}

void SettingsForm::scrollTo(std::string_view key) {
    if (!isShown(key)) return;
    flushLayout();
    const QWidget* target = field(key);
    ensureVisible(0, target->mapTo(widget(), target->rect().center()).y(), 0, target->height() / 2 + 30);
}

void SettingsForm::reveal(std::string_view key) {
    if (indexOf(key) < 0) return;
    rows_[indexOf(key)].shown = true;
    scrollTo(key);
    field(key)->setFocus();
}

SettingField* SettingsForm::field(std::string_view key) {
    if (indexOf(key) < 0) return nullptr;
    Row& row = rows_[indexOf(key)];
    if (row.field == nullptr) {
        makeField(row);
        row.field->setVisible(row.shown);
        updateTabOrder();
    }
    return row.field;
}

}  // namespace reelsmith
