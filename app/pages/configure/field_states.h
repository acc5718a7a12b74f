#pragma once

#include "app/core/config_draft.h"
#include "widgets/form/setting_field.h"

namespace reelsmith {

/// The form's state for each setting of a draft that has a schema. `run` is the open run's saved config, if
/// any.
std::map<std::string, FieldState> fieldStates(const ConfigDraft& draft, const std::optional<Config>& run);

/// The key of the field that shows `problem`: its own, the suggested one for a typo, or empty.
std::string fieldOf(const Problem& problem, const Schema& schema);

/// "Line 9: train.steps: expected…"; the key is left out at the field of the same name.
QString describe(const Problem& problem, std::string_view field = {});

}  // namespace reelsmith
