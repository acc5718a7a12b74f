#include "trainer/models/vae/autoencoder_kl.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/recipes/common/downloads/download_plan.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::autoencoder {

void planDownloads(const Config& /*config*/, DownloadPlan& plan) {
    plan.add("model.path", {}, [](const fs::path& folder) {
        if (WanVaeConfig::describes(JsonFile(folder / "config.json"))) {
            WanVaeConfig::read(folder);
        } else {
            AutoencoderConfig::read(folder);
        }
    });
}

}  // namespace reelsmith::autoencoder
