#include "trainer/models/wan/transformer_config.h"

#include "trainer/models/io/stored_sizes.h"
#include "trainer/models/io/transformer_files.h"
#include "trainer/models/spec/family_spec.h"

namespace reelsmith {
namespace {

constexpr TransformerSizes published14B{
    .width = 5120, .headSize = 128, .layers = 40, .ffnWidth = 13824, .latentChannels = 16, .textWidth = 4096};
constexpr int64_t publishedClipWidth = 1280;
constexpr int64_t publishedClipTokens = 257;

/// The keys that diffusers' config and the original one spell alike.
void expectUsualLayers(const JsonFile& json) {
    json.expect("cross_attn_norm", true);
    json.expect("eps", WanTransformerConfig::eps);
    json.expect("freq_dim", WanTransformerConfig::freqDim);
}

/// `where` names the input's channels, for the message.
WanTransformerConfig withChannels(TransformerSizes sizes, int64_t in, int64_t out, const std::string& where) {
    sizes.latentChannels = out;
    const WanTransformerConfig config{.sizes = sizes, .takesCondition = in != out};
    if (config.inChannels() != in) {
        throw BadInput(
            "{} is {} for {} channels of latents, which is neither text-to-video nor image-to-video; models "
            "with control inputs are not supported",
            where, in, out);
    }
    return config;
}

}  // namespace

WanTransformerConfig WanTransformerConfig::fromDiffusers(const JsonFile& json) {
    TransformerSizes sizes = readDiffusersSizes(json, published14B, wan::spec().patchSize);
    expectUsualLayers(json);
    sizes.ffnWidth = json.size("ffn_dim", published14B.ffnWidth);
    sizes.textWidth = json.size("text_dim", published14B.textWidth);
    WanTransformerConfig config =
        withChannels(sizes, sizes.latentChannels, json.size("out_channels", sizes.latentChannels),
                     json.path().string() + ": in_channels");
    if (!config.takesCondition || !json.has("image_dim")) {
        expectNoImageTokens(json);
        return config;
    }
    config.imageDim = json.size("image_dim", 0);
    if (json.size("added_kv_proj_dim", 1) != sizes.width)
        json.reject("added_kv_proj_dim", "must be the transformer's width");
    if (json.has("pos_embed_seq_len")) config.posEmbedSeqLen = json.size("pos_embed_seq_len", 0);
    return config;
}

std::optional<WanTransformerConfig> WanTransformerConfig::fromOriginal(const JsonFile& json) {
    const auto task = json.get<std::string>("model_type", "t2v");
    if (!std::set<std::string>{"t2v", "i2v", "flf2v", "ti2v"}.contains(task))
        json.reject("model_type",
                    fmt::format("is {}, and only t2v, i2v, flf2v and ti2v are supported", task));
    json.expect("patch_size", {1, wan::spec().patchSize, wan::spec().patchSize});
    json.expect("window_size", {-1, -1});
    json.expect("qk_norm", true);
    json.expect("text_len", wan::spec().textTokens);
    expectUsualLayers(json);
    if (!json.has("dim") || !json.has("ffn_dim") || !json.has("num_layers") || !json.has("num_heads"))
        return std::nullopt;
    const int64_t width = json.size("dim", 0);
    const int64_t heads = json.size("num_heads", 0);
    if (width % (2 * heads) != 0) json.reject("num_heads", "must divide dim into heads of an even size");
    const int64_t in = json.size("in_dim", published14B.latentChannels);
    WanTransformerConfig config =
        withChannels({.width = width,
                      .headSize = width / heads,
                      .layers = json.size("num_layers", 0),
                      .ffnWidth = json.size("ffn_dim", 0),
                      .textWidth = json.size("text_dim", published14B.textWidth)},
                     in, json.size("out_dim", in), json.path().string() + ": in_dim");
    // The experts of Wan 2.2 have the same config and no CLIP, which withExperts() sees to.
    if (config.takesCondition) config.imageDim = publishedClipWidth;
    if (config.takesCondition && task == "flf2v") config.posEmbedSeqLen = 2 * publishedClipTokens;
    return config;
}

WanTransformerConfig WanTransformerConfig::fromWeights(const TensorFile& file, int64_t heads) {
    const TransformerSizes sizes =
        inferTransformerSizes(file,
                              {.blockPrefix = "blocks.",
                               .ffnOutput = "ffn.net.2.weight",
                               .textInput = "condition_embedder.text_embedder.linear_1.weight",
                               .publishedHeadSize = published14B.headSize},
                              heads);
    const int64_t patch = wan::spec().patchSize * wan::spec().patchSize;
    WanTransformerConfig config =
        withChannels(sizes, sizes.latentChannels, dimOf(file, "proj_out.weight", 0) / patch,
                     file.path().string() + ": the number of input channels");
    const auto optionalSize = [&](const std::string& name, size_t dim) {
        const std::string key = "condition_embedder.image_embedder." + name;
        return config.takesCondition && file.entries().contains(key) ? dimOf(file, key, dim) : 0;
    };
    config.imageDim = optionalSize("norm1.weight", 0);
    config.posEmbedSeqLen = config.imageDim > 0 ? optionalSize("pos_embed", 1) : 0;
    return config;
}

nlohmann::json WanTransformerConfig::toDiffusers() const {
    nlohmann::json json = toDiffusersConfig("WanTransformer3DModel", sizes, wan::spec().patchSize);
    json.update({{"text_dim", sizes.textWidth}, {"ffn_dim", sizes.ffnWidth}, {"in_channels", inChannels()}});
    if (imageDim > 0) json.update({{"image_dim", imageDim}, {"added_kv_proj_dim", sizes.width}});
    if (takesLastFrame()) json["pos_embed_seq_len"] = posEmbedSeqLen;
    return json;
}

}  // namespace reelsmith
