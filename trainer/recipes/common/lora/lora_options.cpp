#include "trainer/recipes/common/lora/lora_options.h"

#include "trainer/base/text/strings.h"
#include "trainer/recipes/common/lora/lora_metadata.h"

namespace reelsmith {

LoraOptions LoraOptions::from(const Config& config) {
    const int64_t rank = config.integer("model.lora_rank");
    if (rank == 0) return {};
    const auto* alpha = std::get_if<double>(&config.value("model.lora_alpha"));
    LoraOptions options{.rank = rank,
                        .scale = alpha == nullptr ? 1 : *alpha / static_cast<double>(rank),
                        .dropout = config.real("model.lora_dropout"),
                        .initialWeights = config.text("model.lora_start"),
                        .initialLowNoiseWeights = config.valueOr<std::string>("model.lora_start_low_noise"),
                        .mergeOnExport = config.flag("export.merge"),
                        .exportInfo = config.info().lora.value(),
                        .metadata = loraMetadata(config)};
    if (config.has("preview.sampler")) options.exportInfo.sampler = config.text("preview.sampler");
    for (const std::string& line : config.list("model.lora_targets")) {
        if (std::string pattern = trimmed(line); !pattern.empty())
            options.targetModules.push_back(std::move(pattern));
    }
    return options;
}

}  // namespace reelsmith
