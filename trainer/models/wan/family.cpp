#include "trainer/models/family.h"

#include <regex>

#include "trainer/models/io/key_table.h"
#include "trainer/models/io/transformer_files.h"
#include "trainer/models/wan/text_encoder.h"
#include "trainer/models/wan/transformer.h"
#include "trainer/models/wan/vae.h"

namespace reelsmith::wan {
namespace {

constexpr TransformerSizes published14B{
    .width = 5120, .headSize = 128, .layers = 40, .ffnWidth = 13824, .latentChannels = 16, .textWidth = 4096};

constexpr auto transformerKeys =
    std::to_array<KeySpelling>({{"^time_embedding.0.", "^condition_embedder.time_embedder.linear_1."},
                                {"^time_embedding.2.", "^condition_embedder.time_embedder.linear_2."},
                                {"^text_embedding.0.", "^condition_embedder.text_embedder.linear_1."},
                                {"^text_embedding.2.", "^condition_embedder.text_embedder.linear_2."},
                                {"^time_projection.1.", "^condition_embedder.time_proj."},
                                {"^head.modulation", "^scale_shift_table"},
                                {"^head.head.", "^proj_out."},
                                {".modulation", ".scale_shift_table"},
                                {".self_attn.", ".attn1."},
                                {".cross_attn.", ".attn2."},
                                {".q.", ".to_q."},
                                {".k.", ".to_k."},
                                {".v.", ".to_v."},
                                {".o.", ".to_out.0."},
                                {".norm3.", ".norm2."},
                                {".ffn.0.", ".ffn.net.0.proj."},
                                {".ffn.2.", ".ffn.net.2."}});

std::string toOriginalKey(const std::string& key) {
    return toOriginalSpelling(key, transformerKeys);
}

/// The keys that diffusers' config and the original one spell alike.
void expectUsualLayers(const JsonFile& json) {
    json.expect("cross_attn_norm", true);
    json.expect("eps", WanTransformer3DModel::eps);
    json.expect("freq_dim", WanTransformer3DModel::freqDim);
}

TransformerSizes readDiffusersLayout(const JsonFile& json) {
    TransformerSizes sizes = readDiffusersSizes(json, published14B, spec().patchSize);
    expectTextToVideo(json, sizes.latentChannels);
    expectUsualLayers(json);
    sizes.ffnWidth = json.size("ffn_dim", published14B.ffnWidth);
    sizes.textWidth = json.size("text_dim", published14B.textWidth);
    return sizes;
}

/// The config.json of Wan's own release. One written by hand may give no more than the heads.
std::optional<TransformerSizes> readOriginalLayout(const JsonFile& json) {
    json.expect("model_type", "t2v");
    json.expect("patch_size", {1, spec().patchSize, spec().patchSize});
    json.expect("window_size", {-1, -1});
    json.expect("qk_norm", true);
    json.expect("text_len", spec().textTokens);
    expectUsualLayers(json);
    const int64_t channels = json.size("in_dim", published14B.latentChannels);
    json.expect("out_dim", channels);
    if (!json.has("dim") || !json.has("ffn_dim") || !json.has("num_layers") || !json.has("num_heads"))
        return std::nullopt;
    const int64_t width = json.size("dim", 0);
    const int64_t heads = json.size("num_heads", 0);
    if (width % (2 * heads) != 0) json.reject("num_heads", "must divide dim into heads of an even size");
    return TransformerSizes{.width = width,
                            .headSize = width / heads,
                            .layers = json.size("num_layers", 0),
                            .ffnWidth = json.size("ffn_dim", 0),
                            .latentChannels = channels,
                            .textWidth = json.size("text_dim", published14B.textWidth)};
}

/// Each of the two experts of Wan 2.2 A14B has the keys, shapes and config of Wan 2.1 14B, so only names can
/// tell.
void refuseExperts(const fs::path& place) {
    const fs::path folder = fs::is_directory(place) ? place : place.parent_path();
    const auto pipeline = pipelineAround(place);
    static const std::regex expertsFile(
        R"((^|[^a-z0-9])a14b|wan[-_ ]?2[._]?2(?!\d)|wan.*(high|low)[-_ ]?noise)", std::regex::icase);
    const std::set<fs::path> expertsFolders{"high_noise_model", "low_noise_model", "transformer_2"};
    // The Hugging Face cache may hold only a part of a model, but always has its repository's name.
    const auto isExpertsRepository = [&](const fs::path& part) {
        return part.string().starts_with("models--") && std::regex_search(part.string(), expertsFile);
    };
    const bool isExpert = expertsFolders.contains(folder.filename()) ||
                          (place != folder && std::regex_search(place.filename().string(), expertsFile)) ||
                          std::ranges::any_of(folder, isExpertsRepository);
    const auto isInPipeline = [&](const fs::path& inner) {
        return pipeline && fs::is_directory(*pipeline / inner);
    };
    if (isExpert || std::ranges::any_of(expertsFolders, isInPipeline)) {
        throw BadInput(
            "{} is of Wan 2.2, by its name or what lies beside it, and only Wan 2.1 is supported: each of "
            "the two experts of 2.2 A14B knows only a part of the noise levels",
            place.string());
    }
}

class WanModel : public VideoModel {
public:
    using VideoModel::VideoModel;

    std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root) const override {
        return std::make_unique<WanTransformer3DModel>(root, sizes());
    }

    nlohmann::json diffusersConfig() const override {
        nlohmann::json json = toDiffusersConfig("WanTransformer3DModel", sizes(), spec().patchSize);
        json.update({{"text_dim", sizes().textWidth}, {"ffn_dim", sizes().ffnWidth}});
        return json;
    }
};

class WanFamily : public ModelFamily {
public:
    const FamilySpec& spec() const override { return wan::spec(); }

    void validateLayout(const fs::path& place) const override {
        refuseExperts(place);
        expectPlainFlowPipeline(place);
    }

    std::unique_ptr<VideoModel> fromConfig(const JsonFile& json) const override {
        const bool isOriginal = json.get<std::string>("_class_name") == "WanModel";
        const auto sizes = isOriginal ? readOriginalLayout(json) : readDiffusersLayout(json);
        return sizes ? std::make_unique<WanModel>(*this, *sizes) : nullptr;
    }

    std::optional<TensorFile> recognize(TensorFile file) const override {
        if (file.entries().contains("blocks.0.self_attn.q.weight"))
            file.rename([](const std::string& key) { return toDiffusersSpelling(key, transformerKeys); });
        if (!file.entries().contains("blocks.0.attn1.to_q.weight")) return std::nullopt;
        return file;
    }

    std::unique_ptr<VideoModel> fromWeights(const TensorFile& file, int64_t heads) const override {
        const SizeKeys keys{.blockPrefix = blockPrefix(),
                            .ffnOutput = "ffn.net.2.weight",
                            .textInput = "condition_embedder.text_embedder.linear_1.weight",
                            .publishedHeadSize = published14B.headSize};
        return std::make_unique<WanModel>(*this, inferTransformerSizes(file, keys, heads));
    }

    const VaeType& vae() const override { return vaeType(); }
    const TextEncoderType& textEncoder() const override { return textEncoderType(); }

    std::string_view blockPrefix() const override { return "blocks."; }
    bool isLoraTarget(const std::string& layer) const override {
        return layer.find(".to_") != std::string::npos || layer.find(".ffn.") != std::string::npos;
    }
    TensorFile::Rename comfyKeyRename() const override { return toOriginalKey; }

    void exportOriginal(const fs::path& folder, const std::string& denoiser, const ParameterSet& parameters,
                        at::ScalarType type) const override {
        writeMergedWeights(folder / (denoiser + ".safetensors"), parameters, type, toOriginalKey);
    }
};

}  // namespace

const ModelFamily& family() {
    static const WanFamily instance;
    return instance;
}

}  // namespace reelsmith::wan
