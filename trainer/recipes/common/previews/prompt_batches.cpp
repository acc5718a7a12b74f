#include "trainer/recipes/common/previews/prompt_batches.h"

namespace reelsmith {

TextList previewPromptsOf(const Config& config) {
    const TextList& prompts = config.list("preview.prompts");
    return prompts.empty() ? TextList{""} : prompts;
}

std::vector<PromptBatch> PromptBatch::of(const Config& config, const WorldInfo& world) {
    const TextList prompts = previewPromptsOf(config);
    const auto [begin, end] = world.share(std::ssize(prompts));
    std::vector<PromptBatch> groups;
    for (int64_t i = begin; i < end; ++i) {
        if ((i - begin) % config.integer("preview.batch_size") == 0) groups.push_back({.first = i});
        groups.back().prompts.push_back(prompts[i]);
        groups.back().seeds.push_back(Seed(config.integer("preview.seed")) / i);
    }
    return groups;
}

void encodeThenUnload(ParameterSet& encoder, const Config& config, const WorldInfo& world,
                      const std::function<void()>& embed) {
    const std::string& strategy = config.text("parallel.strategy");
    const bool stays =
        encoder.residency().isLoaded() || (world.size > 1 && (strategy == "full" || strategy == "hybrid"));
    embed();
    if (!stays) encoder.residency().unload();
}

Tensor encodePrompts(const TextList& texts, const std::function<Tensor(const std::string&)>& embed) {
    std::vector<Tensor> rows(texts.size());
    std::ranges::transform(texts, rows.begin(), embed);
    return at::stack(rows);
}

}  // namespace reelsmith
