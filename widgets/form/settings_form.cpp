#include "widgets/form/settings_form.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QLabel>

#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {

SettingsForm::SettingsForm(QWidget* parent) : QScrollArea(parent) {
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void SettingsForm::build(const Schema& schema) {
    auto* sheet = new QWidget;
    sheet->setProperty("role", "sheet");
    auto* layout = new QVBoxLayout(sheet);
    layout->setContentsMargins(16, 14, 10, 16);
    layout->setSpacing(11);
    layout->addWidget(theme::label(toQt(schema.title), "title"));
    layout->addWidget(theme::paragraph(toQt(schema.summary), "muted"));

    // The top-level settings are the least often changed, so they go last.
    fields_.clear();
    std::optional<std::string> section;
    for (const bool topLevel : {false, true}) {
        for (const Setting& setting : schema.settings) {
            if (setting.section().empty() != topLevel) continue;
            if (std::exchange(section, setting.section()) != setting.section()) {
                layout->addWidget(
                    theme::label((topLevel ? tr("general") : toQt(setting.section())).toUpper(), "section"));
            }
            auto* field = fields_.emplace_back(new SettingField(setting));
            layout->addWidget(field);
            connect(field, &SettingField::edited, this,
                    [this, key = setting.key](const Entry& entry) { Q_EMIT edited(key, entry); });
            connect(field, &SettingField::browseRequested, this,
                    [this, key = setting.key] { Q_EMIT browseRequested(key); });
        }
    }
    layout->addStretch();
    setWidget(sheet);
    schema_ = &schema;
}

void SettingsForm::display(const Schema* schema, const std::map<std::string, Entry>& entries) {
    setEnabled(schema != nullptr);
    if (schema == nullptr) return;
    if (schema != schema_) build(*schema);
    for (SettingField* field : fields_) {
        const auto written = entries.find(field->setting().key);
        field->setEntry(written != entries.end() ? written->second : field->setting().fallback.value_or(""));
    }
}

std::vector<Problem> SettingsForm::showProblems(const std::vector<Problem>& problems) {
    std::map<SettingField*, QStringList> messages;
    std::vector<Problem> unplaced;
    for (const Problem& problem : problems) {
        SettingField* own = field(problem.key);
        if (own == nullptr) unplaced.push_back(problem);
        QString message = toQt(own != nullptr ? problem.message : problem.key + ": " + problem.message);
        if (problem.origin.line > 0) message.prepend(tr("Line %1: ").arg(problem.origin.line));
        messages[own != nullptr ? own : field(problem.suggestion)] << message;
    }
    for (SettingField* field : fields_) field->setError(messages[field].join('\n'));
    return unplaced;
}

void SettingsForm::revealFirstProblem() {
    const auto faulty =
        std::ranges::find_if(fields_, [](const SettingField* f) { return !f->error().isEmpty(); });
    if (faulty == fields_.end()) return;
    QCoreApplication::sendPostedEvents(nullptr,
                                       QEvent::LayoutRequest);  // the message has only just taken its room
    (*faulty)->setFocus();
    ensureWidgetVisible(*faulty, 0, height() / 3);
}

SettingField* SettingsForm::field(std::string_view key) const {
    const auto found =
        std::ranges::find_if(fields_, [&](const SettingField* f) { return f->setting().key == key; });
    return found == fields_.end() ? nullptr : *found;
}

}  // namespace reelsmith
