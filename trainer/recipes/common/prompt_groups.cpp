#include "trainer/recipes/common/prompt_groups.h"

namespace reelsmith {

TextList previewPromptsOf(const Config& config) {
    const TextList& prompts = config.list("preview.prompts");
    return prompts.empty() ? TextList{""} : prompts;
}

std::vector<PromptGroup> PromptGroup::of(const Config& config, const Placement& placement) {
    const TextList prompts = previewPromptsOf(config);
    const auto [begin, end] = placement.share(std::ssize(prompts));
    std::vector<PromptGroup> groups;
    for (int64_t i = begin; i < end; ++i) {
        if ((i - begin) % config.integer("preview.batch_size") == 0) groups.push_back({.first = i});
        groups.back().prompts.push_back(prompts[i]);
        groups.back().seeds.push_back(Seed(config.integer("preview.seed")) / i);
    }
    return groups;
}

void embedAndLetGo(ParameterSet& encoder, const Config& config, const Placement& placement,
                   const std::function<void()>& embed) {
    const std::string& strategy = config.text("parallel.strategy");
    const bool stays =
        encoder.isLoaded() || (placement.size > 1 && (strategy == "full" || strategy == "hybrid"));
    embed();
    if (!stays) encoder.unload();
}

Tensor embedAll(const TextList& texts, const std::function<Tensor(const std::string&)>& embed) {
    std::vector<Tensor> rows(texts.size());
    std::ranges::transform(texts, rows.begin(), embed);
    return at::stack(rows);
}

}  // namespace reelsmith
