#include "trainer/engine/validation.h"

#include <ATen/core/grad_mode.h>

#include "trainer/data/loader.h"

namespace reelsmith {

double validationLoss(const Job& job) {
    const Subset& clips = job.data.validation();
    const int64_t total = std::ssize(clips.members) * job.config.integer("validation.draws");
    const int64_t batchSize = job.config.integer("train.batch_size");
    const int64_t workers = job.config.integer("data.workers");
    Loader loader(
        clips, {.seed = Seed() / "validation", .workers = workers, .prefetch = std::max(batchSize, workers)});

    const at::NoGradGuard noGrad;
    const Autocast autocast = job.compute.autocast(Autocast::Casts::Keep);
    const Update update = job.recipe->updates().at(0);
    double sum = 0;
    for (int64_t done = 0; done < total; done += batchSize) {
        Batch batch = loader.next(std::min(batchSize, total - done), job.compute.device);
        batch.trains = false;
        sum += update.losses(batch).at("loss").item<double>() * static_cast<double>(batch.seeds.size());
    }
    return sum / static_cast<double>(total);
}

}  // namespace reelsmith
