#include "trainer/models/family.h"

#include "trainer/models/io/key_table.h"
#include "trainer/models/io/transformer_files.h"
#include "trainer/models/spec/experts.h"
#include "trainer/models/wan/model.h"
#include "trainer/models/wan/text_encoder.h"
#include "trainer/models/wan/vae.h"

namespace reelsmith::wan {
namespace {

constexpr auto transformerKeys =
    std::to_array<KeySpelling>({{"^time_embedding.0.", "^condition_embedder.time_embedder.linear_1."},
                                {"^time_embedding.2.", "^condition_embedder.time_embedder.linear_2."},
                                {"^text_embedding.0.", "^condition_embedder.text_embedder.linear_1."},
                                {"^text_embedding.2.", "^condition_embedder.text_embedder.linear_2."},
                                {"^time_projection.1.", "^condition_embedder.time_proj."},
                                {"^img_emb.proj.0.", "^condition_embedder.image_embedder.norm1."},
                                {"^img_emb.proj.1.", "^condition_embedder.image_embedder.ff.net.0.proj."},
                                {"^img_emb.proj.3.", "^condition_embedder.image_embedder.ff.net.2."},
                                {"^img_emb.proj.4.", "^condition_embedder.image_embedder.norm2."},
                                {"^img_emb.emb_pos", "^condition_embedder.image_embedder.pos_embed"},
                                {"^head.modulation", "^scale_shift_table"},
                                {"^head.head.", "^proj_out."},
                                {".modulation", ".scale_shift_table"},
                                {".self_attn.", ".attn1."},
                                {".cross_attn.", ".attn2."},
                                {".q.", ".to_q."},
                                {".k.", ".to_k."},
                                {".v.", ".to_v."},
                                {".o.", ".to_out.0."},
                                {".k_img.", ".add_k_proj."},
                                {".v_img.", ".add_v_proj."},
                                {".norm_k_img.", ".norm_added_k."},
                                {".norm3.", ".norm2."},
                                {".ffn.0.", ".ffn.net.0.proj."},
                                {".ffn.2.", ".ffn.net.2."}});

std::string toOriginalKey(const std::string& key) {
    return toOriginalSpelling(key, transformerKeys);
}

/// Only the 5B is trained with a timestep for each token.
void expectUsualTimesteps(const fs::path& place) {
    const auto pipeline = pipelineAround(place);
    if (pipeline && fs::exists(*pipeline / "model_index.json"))
        JsonFile(*pipeline / "model_index.json").expect("expand_timesteps", false);
}

class WanFamily : public ModelFamily {
public:
    const FamilySpec& spec() const override { return wan::spec(); }

    void validateLayout(const fs::path& place) const override {
        expectPlainFlowPipeline(place, {"transformer_2", "boundary_ratio", "expand_timesteps",
                                        "image_encoder", "image_processor"});
    }

    std::unique_ptr<VideoModel> fromConfig(const JsonFile& json) const override {
        const bool isOriginal = json.get<std::string>("_class_name") == "WanModel";
        const auto config =
            isOriginal ? WanTransformerConfig::fromOriginal(json) : WanTransformerConfig::fromDiffusers(json);
        if (!config) return nullptr;
        auto model = std::make_unique<WanModel>(*config);
        if (!model->takesCleanFirstFrame()) expectUsualTimesteps(json.path());
        return model;
    }

    std::optional<TensorFile> recognize(TensorFile file) const override {
        if (file.entries().contains("blocks.0.self_attn.q.weight"))
            file.rename([](const std::string& key) { return toDiffusersSpelling(key, transformerKeys); });
        if (!file.entries().contains("blocks.0.attn1.to_q.weight")) return std::nullopt;
        return file;
    }

    std::unique_ptr<VideoModel> fromWeights(const TensorFile& file, int64_t heads) const override {
        return std::make_unique<WanModel>(WanTransformerConfig::fromWeights(file, heads));
    }

    const VaeType& vae() const override { return vaeType(); }
    const TextEncoderType& textEncoder() const override { return textEncoderType(); }

    std::string_view blockPrefix() const override { return "blocks."; }
    bool isLoraTarget(const std::string& layer) const override {
        return std::ranges::any_of(std::array{".to_", ".add_", ".ffn."},
                                   [&](const char* part) { return layer.find(part) != std::string::npos; });
    }
    TensorFile::Rename comfyKeyRename() const override { return toOriginalKey; }

    void exportOriginal(const fs::path& folder, const DenoiserSpec& denoiser, const ParameterSet& parameters,
                        at::ScalarType type) const override {
        fs::path name = denoiser.name + ".safetensors";
        for (const ExpertNames& expert : {highNoiseExpert, lowNoiseExpert}) {
            if (expert.word == denoiser.expert) name = expert.exportedFile;
        }
        writeMergedWeights(folder / name, parameters, type, toOriginalKey);
    }
};

}  // namespace

const ModelFamily& family() {
    static const WanFamily instance;
    return instance;
}

}  // namespace reelsmith::wan
