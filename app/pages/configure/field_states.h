#pragma once

#include "app/core/config_draft.h"
#include "widgets/form/setting_field.h"

namespace reelsmith {

/// What the form shows for each setting of a draft that has a schema. `run` is the record of the open run, if
/// there is one.
std::map<std::string, FieldState> fieldStates(const ConfigDraft& draft, const std::optional<Config>& run);

/// The key of the field at which `problem` belongs: its own, the one that a slip was for, or none.
std::string fieldOf(const Problem& problem, const Schema& schema);

/// "Line 9: train.steps: expected…"; the key is left out at the field of the same name.
QString describe(const Problem& problem, std::string_view field = {});

}  // namespace reelsmith
