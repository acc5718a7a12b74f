#pragma once

// The parts of each importer that have a file of their own. `prefix` comes before the keys of a dataset file.

#include "trainer/config/import/config_converter.h"

namespace reelsmith::ai_toolkit {

void translateDatasets(ConfigConverter& t, const std::string& arch);
void translatePreviews(ConfigConverter& t, const std::string& arch);
/// The shift of its scheduler, for previews and for the timesteps that are shifted.
double schedulerShift(const std::string& arch);

}  // namespace reelsmith::ai_toolkit

namespace reelsmith::diffusion_pipe {

void translateDatasets(ConfigConverter& t, const std::string& prefix);

}  // namespace reelsmith::diffusion_pipe

namespace reelsmith::musubi_tuner {

/// Gives each thing that a command line says a key of its own. Adds the keys of --config_file, which the
/// command line overrides, and those of the files of --dataset_config and --sample_prompts below these names.
/// "--optimizer_args betas=0.9,0.99" becomes "optimizer_args.betas". Throws BadInput.
void includeFiles(ForeignConfig& foreign);
void translateDatasets(ConfigConverter& t, const std::string& prefix);
void translatePreviews(ConfigConverter& t);
/// From `epochsKey` if it is given, or else from `stepsKey`.
void translateSpan(ConfigConverter& t, const std::string& epochsKey, const std::string& stepsKey,
                   const std::string& to, const std::string& defaultSteps);

}  // namespace reelsmith::musubi_tuner
