#include "trainer/models/io/transformer_files.h"

#include <fcntl.h>

#include "trainer/models/io/pipeline_index.h"
#include "trainer/models/io/stored_sizes.h"
#include "trainer/models/spec/experts.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith {

void expectPlainFlowPipeline(const fs::path& place, std::set<std::string> others) {
    const auto pipeline = pipelineAround(place);
    if (!pipeline) return;
    expectPlainPipeline(*pipeline, "transformer", std::move(others));
    const fs::path file = *pipeline / "scheduler/scheduler_config.json";
    if (!fs::exists(file)) return;
    // The spacing of a sampler's steps is not checked, since settings give it.
    const JsonFile json(file);
    json.expect("prediction_type", "flow_prediction");
    json.expect("use_flow_sigmas", true);
    json.expect("num_train_timesteps", 1000);
    json.expect("invert_sigmas", false);
}

TransformerSizes readDiffusersSizes(const JsonFile& json, const TransformerSizes& published,
                                    int64_t patchSize) {
    json.expect("patch_size", {1, patchSize, patchSize});
    json.expect("qk_norm", "rms_norm_across_heads");
    const int64_t heads = json.size("num_attention_heads", published.width / published.headSize);
    const int64_t headSize = json.size("attention_head_dim", published.headSize);
    if (headSize % 2 != 0) json.reject("attention_head_dim", "must be even");
    return {.width = heads * headSize,
            .headSize = headSize,
            .layers = json.size("num_layers", published.layers),
            .latentChannels = json.size("in_channels", published.latentChannels)};
}

void expectNoImageTokens(const JsonFile& json) {
    for (const char* key : {"image_dim", "added_kv_proj_dim", "pos_embed_seq_len"}) json.expect(key, nullptr);
}

nlohmann::json toDiffusersConfig(std::string_view className, const TransformerSizes& sizes,
                                 int64_t patchSize) {
    return {{"_class_name", className},
            {"patch_size", {1, patchSize, patchSize}},
            {"num_attention_heads", sizes.width / sizes.headSize},
            {"attention_head_dim", sizes.headSize},
            {"num_layers", sizes.layers},
            {"in_channels", sizes.latentChannels},
            {"out_channels", sizes.latentChannels}};
}

TransformerSizes inferTransformerSizes(const TensorFile& file, const SizeKeys& keys, int64_t heads) {
    const auto size = std::bind_front(dimOf, std::cref(file));
    TransformerSizes sizes{.width = size("patch_embedding.weight", 0),
                           .headSize = keys.publishedHeadSize,
                           .ffnWidth = size(fmt::format("{}0.{}", keys.blockPrefix, keys.ffnOutput), 1),
                           .latentChannels = size("patch_embedding.weight", 1),
                           .textWidth = size(keys.textInput, 1)};
    while (file.entries().contains(fmt::format("{}{}.attn1.to_q.weight", keys.blockPrefix, sizes.layers)))
        ++sizes.layers;
    if (heads > 0) sizes.headSize = sizes.width / heads;
    if (sizes.headSize == 0 || sizes.headSize % 2 != 0 || sizes.width % sizes.headSize != 0) {
        throw BadInput(
            "{} is {} wide, which is no whole number of heads of {}; put a config.json with num_heads beside "
            "it",
            file.path().string(), sizes.width, sizes.headSize);
    }
    return sizes;
}

void writeMergedWeights(const fs::path& file, const ParameterSet& parameters, at::ScalarType type,
                        const TensorFile::Rename& rename) {
    NamedTensors layout;
    std::map<std::string, std::string> ownKeys;
    for (const auto& [key, shape] : parameters.shapes()) {
        if (isLoraKey(key)) continue;
        layout[rename(key)] = at::empty(shape, at::device(at::kMeta).dtype(type));
        ownKeys[rename(key)] = key;
    }
    const auto fetch = [&](const std::string& name) {
        return toFiniteDtype(name, mergedWeight(parameters, ownKeys.at(name)), type);
    };
    fs::create_directories(file.parent_path());
    writeSafetensors(file, layout, fetch, {});
    File(file, O_RDONLY).sync();
}

}  // namespace reelsmith
