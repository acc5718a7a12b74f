#include "trainer/base/io/new_folder.h"
#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/selected_model.h"
#include "trainer/cli/console.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/cli/devices/memory_planning.h"
#include "trainer/engine/device/memory.h"
#include "trainer/engine/reporting/preview_writer.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/ops/cuda/self_check.h"

namespace reelsmith {

ExitCode sampleCommand(const Arguments& arguments) {
    const fs::path folder =
        arguments.output.empty() ? timestampedPath("samples", "sample") : fs::path(arguments.output);
    expectWellNamedFolder(folder);
    expectEmptyFolder(folder);
    Console console;
    const SelectedModel model(arguments, console.log());
    const std::unique_ptr<Recipe> opened = model.open();
    Recipe& recipe = *opened;
    prepareGpus(model.config());
    const Compute compute = Compute::choose(model.config());
    DistributedContext dist(console.log());
    const Config planned = withSamplingPlan(model.config(), recipe, compute);
    ParallelStrategy strategy = makeStrategy(dist, planned, compute);
    try {
        if (compute.device.is_cuda()) ops::cuda::enableFusedKernels(compute.device, console.log());
        // The frozen weights are kept as in training.
        if (!frozenStorage(planned, compute.device).isPlain())
            parallelizeNetworks(recipe, model.config(), strategy);
        loadNetworks(recipe, Seed(chooseSeed(model.config())), compute.device, Activity::Sampling);
        EncoderRunner::Options encoding = encodingOptions(model.config(), compute);
        encoding.cache = {};  // filling it would not pay for a few prompts
        EncoderRunner encoderRunner(recipe.encoders(), encoding, console.log());
        fs::create_directories(folder);
        std::optional<DataSplit> data;
        const auto examples = [&]() -> const Subset& {
            return (data ? *data : data.emplace(recipe, model.config(), console.log())).examples();
        };
        const double fps = recipe.withModelDefaults(model.config()).real("preview.fps");
        VideoFolder videos(folder, recipe.sourceFps().value_or(fps));
        renderPreviews(
            recipe, compute, encoderRunner, examples, std::bind_front(&VideoFolder::add, &videos), [] {},
            std::bind_front(&VideoFolder::extend, &videos));
        for (const auto& entry : videos.finish()) printPath(entry.video.native());
    } catch (const c10::Error& error) {
        throw std::runtime_error(describeFailure(error, planned, Activity::Sampling));
    }
    return ExitCode::Done;
}

}  // namespace reelsmith
