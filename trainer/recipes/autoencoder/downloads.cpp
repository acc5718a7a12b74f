#include "trainer/models/vae/autoencoder_kl.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/recipes/autoencoder/model_class.h"
#include "trainer/recipes/common/downloads/download_plan.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::autoencoder {

void planDownloads(const Config& /*config*/, DownloadPlan& plan) {
    plan.add("model.path", {}, [](const fs::path& folder) {
        if (isWanVae(folder)) {
            WanVaeConfig::read(folder);
        } else {
            AutoencoderConfig::read(folder);
        }
    });
}

}  // namespace reelsmith::autoencoder
