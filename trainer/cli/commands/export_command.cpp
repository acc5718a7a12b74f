#include "trainer/base/io/new_folder.h"
#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/selected_model.h"
#include "trainer/cli/console.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/setup/model_loading.h"

namespace reelsmith {

ExitCode exportCommand(const Arguments& arguments) {
    const fs::path folder = arguments.output;
    expectWellNamedFolder(folder);
    expectEmptyFolder(folder);
    Console console;
    SelectedModel model(arguments, console.log());
    model.dropPreviewInputs();
    const at::ScalarType type = parseDtype(arguments.precision);
    if (std::optional<LoraCheckpoint> lora = model.openLora()) {
        publishNewFolder(folder,
                         [&](const fs::path& partial) { lora->exportTo(partial, model.config(), type); });
    } else {
        const std::unique_ptr<Recipe> recipe = model.open();
        loadNetworksLazily(*recipe, Seed(chooseSeed(model.config())), at::kCPU);
        for (const Network& network : recipe->networks()) {
            if (recipe->loadsForExport()) network.parameters->residency().ensureLoaded();
        }
        publishNewFolder(folder, [&](const fs::path& partial) { recipe->exportTo(partial, type); });
    }
    printPath(folder.native());
    return ExitCode::Done;
}

}  // namespace reelsmith
