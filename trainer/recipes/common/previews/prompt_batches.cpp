#include "trainer/recipes/common/previews/prompt_batches.h"

namespace reelsmith {

PromptOptions PromptOptions::from(const Config& config) {
    const TextList& prompts = config.list("preview.prompts");
    const std::string& strategy = config.text("parallel.strategy");
    return {.prompts = prompts.empty() ? TextList{""} : prompts,
            .seed = Seed(config.integer("preview.seed")),
            .batchSize = config.integer("preview.batch_size"),
            .shardsFrozenWeights = strategy == "full" || strategy == "hybrid"};
}

std::vector<PromptBatch> PromptOptions::batches(const WorldInfo& world) const {
    const auto [begin, end] = world.share(std::ssize(prompts));
    std::vector<PromptBatch> result;
    for (int64_t i = begin; i < end; ++i) {
        if ((i - begin) % batchSize == 0) result.push_back({.first = i});
        result.back().prompts.push_back(prompts[i]);
        result.back().seeds.push_back(seed / i);
    }
    return result;
}

void encodeThenUnload(std::vector<ParameterSet*> encoders, const PromptOptions& options,
                      const WorldInfo& world, const std::function<void()>& encode) {
    std::erase_if(encoders, [&](const ParameterSet* encoder) {
        return encoder->residency().isLoaded() || (world.size > 1 && options.shardsFrozenWeights);
    });
    encode();
    for (ParameterSet* encoder : encoders) encoder->residency().unload();
}

Tensor encodePrompts(const TextList& prompts, const std::function<Tensor(const std::string&)>& encode) {
    std::vector<Tensor> embeddings(prompts.size());
    std::ranges::transform(prompts, embeddings.begin(), encode);
    return at::stack(embeddings);
}

}  // namespace reelsmith
