#include "trainer/recipes/common/stable_diffusion/training_noise.h"

namespace reelsmith {

TrainingNoiseSampler::TrainingNoiseSampler(const Config& config, const NoiseSchedule& schedule)
    : numTrainTimesteps_(schedule.numTrainTimesteps()), snrGamma_(config.real("diffusion.min_snr_gamma")) {}

TrainingNoise TrainingNoiseSampler::operator()(const Batch& batch, at::IntArrayRef latentShape,
                                               Device device) const {
    TrainingNoise result{.posteriorNoise = randnPerSample(batch.seeds, "posterior", latentShape, device),
                         .noise = randnPerSample(batch.seeds, "noise", latentShape, device),
                         .snrGamma = batch.isTraining ? snrGamma_ : 0};
    for (const Seed seed : batch.seeds)
        result.timesteps.push_back((seed / "timestep").randint(numTrainTimesteps_));
    return result;
}

}  // namespace reelsmith
