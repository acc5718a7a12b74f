#include "trainer/models/videomae/video_mae_files.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

/// The first that fits the start of a name applies. An encoder that was saved alone has shorter names.
constexpr std::array<Renaming, 10> prefixRenamings{
    {{"encoder.patch_embed.proj.", "videomae.embeddings.patch_embeddings.projection."},
     {"patch_embed.proj.", "videomae.embeddings.patch_embeddings.projection."},
     {"embeddings.", "videomae.embeddings."},
     {"encoder.blocks.", "videomae.encoder.layer."},
     {"blocks.", "videomae.encoder.layer."},
     {"encoder.layer.", "videomae.encoder.layer."},
     {"encoder.norm.", "videomae.layernorm."},
     {"norm.", "videomae.layernorm."},
     {"layernorm.", "videomae.layernorm."},
     {"decoder.blocks.", "decoder.decoder_layers."}}};

constexpr std::array<Renaming, 7> partRenamings{{{"decoder.mask_token", "mask_token"},
                                                 {".norm1.", ".layernorm_before."},
                                                 {".norm2.", ".layernorm_after."},
                                                 {".attn.proj.", ".attention.output.dense."},
                                                 {".attn.", ".attention.attention."},
                                                 {".mlp.fc1.", ".intermediate.dense."},
                                                 {".mlp.fc2.", ".output.dense."}}};

constexpr std::array<Renaming, 2> biases{{{".q_bias", ".query.bias"}, {".v_bias", ".value.bias"}}};

std::string toTransformersName(std::string name) {
    const auto hasPrefix = [&](std::string_view start) { return name.starts_with(start); };
    if (name.ends_with("pos_embed") ||
        std::ranges::any_of(std::array{"head.", "classifier.", "fc_norm."}, hasPrefix))
        return {};
    if (const auto* start = std::ranges::find_if(prefixRenamings, hasPrefix, &Renaming::first);
        start != prefixRenamings.end())
        name.replace(0, start->first.size(), start->second);
    for (const auto& [from, to] : partRenamings) name = replaceAll(std::move(name), from, to);
    for (const auto& [from, to] : biases) name = replaceAll(std::move(name), from, to);
    return name;
}

TensorFile openRenamed(const fs::path& path) {
    TensorFile file = openWeights(path);
    file.rename(toTransformersName);
    constexpr std::string_view fused = "qkv.weight";
    std::vector<std::string> layers;
    for (const auto& [name, entry] : file.entries()) {
        if (name.ends_with(fused)) layers.push_back(name.substr(0, name.size() - fused.size()));
    }
    for (const std::string& layer : layers)
        file.split(layer + std::string(fused),
                   {layer + "query.weight", layer + "key.weight", layer + "value.weight"});
    return file;
}

const Shape& shapeOf(const TensorFile& file, const std::string& name, size_t dimensions) {
    const auto entry = file.entries().find(name);
    if (entry == file.entries().end() || entry->second.shape.size() != dimensions ||
        std::ranges::min(entry->second.shape) == 0)
        throw BadInput("{} holds no VideoMAE: it has nothing that could be {}", file.path().string(), name);
    return entry->second.shape;
}

/// Tensors do not show their heads, but the published models have one count for each width.
int64_t publishedHeads(int64_t width) {
    constexpr std::array<std::pair<int64_t, int64_t>, 8> known{
        {{192, 3}, {384, 6}, {512, 8}, {640, 8}, {768, 12}, {1024, 16}, {1280, 16}, {1408, 16}}};
    const auto* found = std::ranges::find(known, width, &std::pair<int64_t, int64_t>::first);
    return found == known.end() ? 0 : found->second;
}

VideoMaeConfig::Stack inferStack(const TensorFile& file, std::string_view blocks) {
    const auto intermediateKey = [&](int64_t block) {
        return fmt::format("{}.{}.intermediate.dense.weight", blocks, block);
    };
    const Shape& shape = shapeOf(file, intermediateKey(0), 2);
    VideoMaeConfig::Stack stack{.width = shape[1], .heads = publishedHeads(shape[1]), .mlpWidth = shape[0]};
    while (file.entries().contains(intermediateKey(stack.depth))) ++stack.depth;
    return stack;
}

VideoMaeConfig inferConfig(const TensorFile& file) {
    const Shape& kernel = shapeOf(file, "videomae.embeddings.patch_embeddings.projection.weight", 5);
    VideoMaeConfig config{
        .encoder = inferStack(file, "videomae.encoder.layer"), .patch = kernel[3], .tubelet = kernel[2]};
    if (!file.entries().contains("decoder.head.weight")) return config;
    config.decoder = inferStack(file, "decoder.decoder_layers");
    config.encoderNorm = file.entries().contains("videomae.layernorm.weight");
    return config;
}

/// What the tensors do not show. The defaults are those of transformers.
void readConfigJson(const JsonFile& json, VideoMaeConfig& config) {
    expectVideoMae(json);
    const auto readHeads = [&](const std::string& key, int64_t defaultValue, VideoMaeConfig::Stack& stack) {
        stack.heads = json.size(key, defaultValue);
        if (stack.width % stack.heads != 0)
            json.reject(key, fmt::format("must divide the width, {}", stack.width));
    };
    readHeads("num_attention_heads", 12, config.encoder);
    config.eps = json.get("layer_norm_eps", 1e-12);
    if (config.decoder.depth == 0) return;
    json.expect("norm_pix_loss", true);
    readHeads("decoder_num_attention_heads", 6, config.decoder);
    config.lastEps = json.get("decoder_norm_eps", 1e-5);
}

}  // namespace

void expectVideoMae(const JsonFile& json) {
    json.expect("model_type", "videomae");
    json.expect("hidden_act", "gelu");
    json.expect("num_channels", 3);
}

VideoMaeCheckpoint::VideoMaeCheckpoint(const fs::path& path)
    : weights(openRenamed(path)), config(inferConfig(weights)) {
    if (const auto file = findConfig(path)) readConfigJson(JsonFile(*file), config);
}

std::string publishedVideoMaeName(std::string name) {
    for (const auto& [published, current] : biases) name = replaceAll(std::move(name), current, published);
    return name;
}

nlohmann::json transformersConfig(const VideoMaeConfig& config, const Shape& clip, bool withDecoder) {
    return {{"architectures", {withDecoder ? "VideoMAEForPreTraining" : "VideoMAEModel"}},
            {"model_type", "videomae"},
            {"num_frames", clip[0]},
            {"image_size", clip[1] == clip[2] ? nlohmann::json(clip[1]) : nlohmann::json{clip[1], clip[2]}},
            {"patch_size", config.patch},
            {"tubelet_size", config.tubelet},
            {"num_channels", 3},
            {"hidden_size", config.encoder.width},
            {"num_hidden_layers", config.encoder.depth},
            {"num_attention_heads", config.encoder.heads},
            {"intermediate_size", config.encoder.mlpWidth},
            {"decoder_hidden_size", config.decoder.width},
            {"decoder_num_hidden_layers", config.decoder.depth},
            {"decoder_num_attention_heads", config.decoder.heads},
            {"decoder_intermediate_size", config.decoder.mlpWidth},
            {"hidden_act", "gelu"},
            {"layer_norm_eps", config.eps},
            {"decoder_norm_eps", config.lastEps},  // ours: transformers always takes 1e-5
            {"use_mean_pooling", !config.encoderNorm},
            {"norm_pix_loss", true}};
}

}  // namespace reelsmith
