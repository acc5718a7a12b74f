#include "trainer/models/family.h"

#include "trainer/models/io/transformer_files.h"
#include "trainer/models/sana/original_layout.h"
#include "trainer/models/sana/text_encoder.h"
#include "trainer/models/sana/transformer.h"
#include "trainer/models/wan/vae.h"
#include "trainer/weights/files/torch_writer.h"

namespace reelsmith::sana {
namespace {

constexpr TransformerSizes published2B{
    .width = 2240, .headSize = 112, .layers = 20, .latentChannels = 16, .textWidth = 2304};

class SanaModel : public VideoModel {
public:
    using VideoModel::VideoModel;

    std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root) const override {
        return std::make_unique<SanaVideoTransformer3DModel>(root, sizes());
    }

    nlohmann::json diffusersConfig() const override {
        const TransformerSizes& s = sizes();
        nlohmann::json json = toDiffusersConfig("SanaVideoTransformer3DModel", s, spec().patchSize);
        json.update({{"caption_channels", s.textWidth},
                     {"num_cross_attention_heads", s.width / s.headSize},
                     {"cross_attention_head_dim", s.headSize},
                     {"cross_attention_dim", s.width},
                     {"mlp_ratio", static_cast<double>(s.ffnWidth) / static_cast<double>(s.width)}});
        return json;
    }
};

class SanaFamily : public ModelFamily {
public:
    const FamilySpec& spec() const override { return sana::spec(); }

    void validateLayout(const fs::path& place) const override { expectPlainFlowPipeline(place); }

    std::unique_ptr<VideoModel> fromConfig(const JsonFile& json) const override {
        TransformerSizes sizes = readDiffusersSizes(json, published2B, spec().patchSize);
        expectNoImageTokens(json);
        json.expect("out_channels", sizes.latentChannels);
        json.expect("guidance_embeds", false);
        json.expect("norm_eps", SanaVideoTransformer3DModel::normEps);
        json.expect("cross_attention_head_dim", sizes.headSize);
        json.expect("num_cross_attention_heads", sizes.width / sizes.headSize);
        json.expect("cross_attention_dim", sizes.width);
        json.expect("attention_bias", false);
        json.expect("norm_elementwise_affine", false);
        sizes.ffnWidth = static_cast<int64_t>(std::clamp(json.get("mlp_ratio", 2.5), 0.5, 64.0) *
                                              static_cast<double>(sizes.width));
        sizes.textWidth = json.size("caption_channels", published2B.textWidth);
        return std::make_unique<SanaModel>(*this, sizes);
    }

    std::optional<TensorFile> recognize(TensorFile file) const override {
        convertFromOriginal(file);
        if (!file.entries().contains("transformer_blocks.0.ff.conv_temp.weight")) return std::nullopt;
        return file;
    }

    std::unique_ptr<VideoModel> fromWeights(const TensorFile& file, int64_t heads) const override {
        const SizeKeys keys{.blockPrefix = blockPrefix(),
                            .ffnOutput = "ff.conv_point.weight",
                            .textInput = "caption_projection.linear_1.weight",
                            .publishedHeadSize = published2B.headSize};
        return std::make_unique<SanaModel>(*this, inferTransformerSizes(file, keys, heads));
    }

    const VaeType& vae() const override { return wan::vaeType(); }
    const TextEncoderType& textEncoder() const override { return textEncoderType(); }

    std::string_view blockPrefix() const override { return "transformer_blocks."; }
    bool isLoraTarget(const std::string& layer) const override {
        return layer.find(".to_") != std::string::npos;
    }

    void exportOriginal(const fs::path& folder, const DenoiserSpec& /*denoiser*/,
                        const ParameterSet& parameters, at::ScalarType type) const override {
        writeTorchCheckpoint(folder / "model.pth", originalStateDict(parameters, type));
    }
};

}  // namespace

const ModelFamily& family() {
    static const SanaFamily instance;
    return instance;
}

}  // namespace reelsmith::sana
