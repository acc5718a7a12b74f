#include "app/pages/configure/field_states.h"

#include "widgets/common/problem_text.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// A warning if `entry` differs from a value that the run fixes; otherwise empty.
QString conflictWarning(const Setting& setting, const RawValue& entry, const ConfigDraft& draft,
                        const Config& run) {
    std::optional<Value> value = valueOf(setting, entry);
    if (value && setting.isPath()) value = draft.resolvedPath(setting.key);
    const bool inheritsSeed = setting.key == "seed" && value == Value("random");
    if (!value || inheritsSeed || *value == run.value(setting.key)) return {};
    return (setting.isPath()
                ? ConfigDraft::tr(
                      "The open run has %1. It can be continued from here only if the content is the same.")
                : ConfigDraft::tr("The open run has %1, and cannot be continued with anything else. This is "
                                  "for a new run."))
        .arg(toQt(formatValue(run.value(setting.key))));
}

}  // namespace

std::map<std::string, FieldState> fieldStates(const ConfigDraft& draft, const std::optional<Config>& run) {
    const ParsedConfig& parsed = draft.parsed();
    std::map<std::string, FieldState> states;
    for (const Setting& setting : parsed.schema->settings) {
        const RawValue entry = entryOf(setting, parsed.entries);
        const bool written = parsed.entries.contains(setting.key);
        const bool fixed = setting.fixedInRun && run && &run->schema() == parsed.schema;
        states[setting.key] = {
            .entry = entry,
            .written = written,
            .differsFromDefault = written && !isEquivalent(setting, entry, setting.defaultValue.value_or("")),
            .unsaved = !isEquivalent(setting, entry, entryOf(setting, draft.savedEntries())),
            .fixedInOpenRun = fixed,
            .warning = fixed ? conflictWarning(setting, entry, draft, *run) : QString()};
    }
    for (const Problem& problem : parsed.problems) {
        const std::string key = fieldOf(problem, *parsed.schema);
        if (key.empty()) continue;
        QString& error = states[key].error;
        error += (error.isEmpty() ? "" : "\n") + describe(problem, key);
    }
    return states;
}

std::string fieldOf(const Problem& problem, const Schema& schema) {
    if (schema.find(problem.key) != nullptr) return problem.key;
    return schema.find(problem.suggestion) != nullptr ? problem.suggestion : "";
}

QString describe(const Problem& problem, std::string_view field) {
    QString text = problem.key == field ? toQt(problem.message) : keyAndMessage(problem);
    if (problem.origin.line > 0) text.prepend(ConfigDraft::tr("Line %1: ").arg(problem.origin.line));
    return text;
}

}  // namespace reelsmith
