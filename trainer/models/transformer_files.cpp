#include "trainer/models/transformer_files.h"

#include <fcntl.h>

#include <regex>

#include "trainer/models/io/key_table.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/io/pipeline_index.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith {
namespace {

using Family = TransformerSizes::Family;

constexpr auto wanSpellings =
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

constexpr auto sanaSpellings =
    std::to_array<KeySpelling>({{"^x_embedder.proj.", "^patch_embedding."},
                                {"^t_embedder.mlp.0.", "^time_embed.emb.timestep_embedder.linear_1."},
                                {"^t_embedder.mlp.2.", "^time_embed.emb.timestep_embedder.linear_2."},
                                {"^t_block.1.", "^time_embed.linear."},
                                {"^y_embedder.y_proj.fc", "^caption_projection.linear_"},
                                {"^attention_y_norm.", "^caption_norm."},
                                {"^final_layer.linear.", "^proj_out."},
                                {"^final_layer.scale_shift_table", "^scale_shift_table"},
                                {"^blocks.", "^transformer_blocks."},
                                {".attn.proj.", ".attn1.to_out.0."},
                                {".cross_attn.proj.", ".attn2.to_out.0."},
                                {".cross_attn.q_linear.", ".attn2.to_q."},
                                {".attn.", ".attn1."},
                                {".cross_attn.", ".attn2."},
                                {".q_norm.", ".norm_q."},
                                {".k_norm.", ".norm_k."},
                                {".mlp.inverted_conv.conv.", ".ff.conv_inverted."},
                                {".mlp.depth_conv.conv.", ".ff.conv_depth."},
                                {".mlp.point_conv.conv.", ".ff.conv_point."},
                                {".mlp.t_conv.", ".ff.conv_temp."}});

/// A layer that SANA's own program has in the place of several, and the last letters of their names.
struct Fused {
    std::string_view whole;
    std::string_view stem;
    std::string_view letters;
};
constexpr std::array fusedLayers{Fused{".attn1.qkv.", ".attn1.to_", "qkv"},
                                 Fused{".attn2.kv_linear.", ".attn2.to_", "kv"}};

std::vector<std::string> partsOf(const std::string& key, const Fused& fused) {
    std::vector<std::string> parts;
    for (const char letter : fused.letters)
        parts.push_back(replaceAll(key, fused.whole, fmt::format("{}{}.", fused.stem, letter)));
    return parts;
}

void fromOriginalSana(TensorFile& file) {
    file.rename([](const std::string& key) {
        return key == "pos_embed" || key == "y_embedder.y_embedding" || key.starts_with("logvar_linear.")
                   ? ""
                   : toDiffusersSpelling(key, sanaSpellings);
    });
    for (const auto& [key, entry] : std::map(file.entries())) {
        for (const Fused& fused : fusedLayers) {
            if (key.find(fused.whole) != std::string::npos) file.split(key, partsOf(key, fused));
        }
    }
}

std::optional<Family> familyOf(const TensorFile& file) {
    if (file.entries().contains("transformer_blocks.0.ff.conv_temp.weight")) return Family::Sana;
    if (file.entries().contains("blocks.0.attn1.to_q.weight")) return Family::Wan;
    return std::nullopt;
}

TransformerSizes fromDiffusersConfig(const JsonFile& json, Family family) {
    const bool isSana = family == Family::Sana;
    json.expect("patch_size", {1, 2, 2});
    json.expect("qk_norm", "rms_norm_across_heads");
    const int64_t heads = json.size("num_attention_heads", isSana ? 20 : 40);
    const int64_t headSize = json.size("attention_head_dim", isSana ? 112 : 128);
    if (headSize % 2 != 0) json.reject("attention_head_dim", "must be even");
    TransformerSizes sizes{
        .family = family,
        .width = heads * headSize,
        .headSize = headSize,
        .layers = json.size("num_layers", isSana ? 20 : 40),
        .channels = json.size("in_channels", 16),
        .textWidth = isSana ? json.size("caption_channels", 2304) : json.size("text_dim", 4096)};
    for (const char* key : {"image_dim", "added_kv_proj_dim", "pos_embed_seq_len"}) json.expect(key, nullptr);
    if (json.size("out_channels", sizes.channels) < sizes.channels)
        json.reject("in_channels",
                    "is more than out_channels, as in an image-to-video model, which is not supported");
    json.expect("out_channels", sizes.channels);
    if (isSana) {
        json.expect("guidance_embeds", false);
        json.expect("norm_eps", 1e-6);
        json.expect("cross_attention_head_dim", headSize);
        json.expect("num_cross_attention_heads", heads);
        json.expect("cross_attention_dim", sizes.width);
        json.expect("attention_bias", false);
        json.expect("norm_elementwise_affine", false);
        sizes.hidden = static_cast<int64_t>(std::clamp(json.get("mlp_ratio", 2.5), 0.5, 64.0) *
                                            static_cast<double>(sizes.width));
    } else {
        json.expect("cross_attn_norm", true);
        json.expect("eps", 1e-6);
        json.expect("freq_dim", TransformerSizes::codeWidth);
        sizes.hidden = json.size("ffn_dim", 13824);
    }
    return sizes;
}

/// The config.json of Wan's own release. One written by hand may give no more than the heads.
std::optional<TransformerSizes> fromOriginalConfig(const JsonFile& json) {
    json.expect("model_type", "t2v");
    json.expect("patch_size", {1, 2, 2});
    json.expect("window_size", {-1, -1});
    json.expect("qk_norm", true);
    json.expect("cross_attn_norm", true);
    json.expect("eps", 1e-6);
    json.expect("freq_dim", TransformerSizes::codeWidth);
    json.expect("text_len", 512);
    const int64_t channels = json.size("in_dim", 16);
    json.expect("out_dim", channels);
    if (!json.has("dim") || !json.has("ffn_dim") || !json.has("num_layers") || !json.has("num_heads"))
        return std::nullopt;
    const int64_t width = json.size("dim", 0);
    const int64_t heads = json.size("num_heads", 0);
    if (width % (2 * heads) != 0) json.reject("num_heads", "must divide dim into heads of an even size");
    return TransformerSizes{.family = Family::Wan,
                            .width = width,
                            .headSize = width / heads,
                            .layers = json.size("num_layers", 0),
                            .hidden = json.size("ffn_dim", 0),
                            .channels = channels,
                            .textWidth = json.size("text_dim", 4096)};
}

/// Each of the two experts of Wan 2.2 A14B has the very keys, shapes and config of Wan 2.1 14B, so only names
/// can tell.
void refuseExperts(const fs::path& place, const fs::path& folder, const std::optional<fs::path>& pipeline) {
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

/// The weights predict a velocity at timesteps from 0 to 1000. How a sampler spaces its steps is a setting
/// here.
void expectFlowScheduler(const fs::path& pipeline) {
    const fs::path file = pipeline / "scheduler/scheduler_config.json";
    if (!fs::exists(file)) return;
    const JsonFile json(file);
    json.expect("prediction_type", "flow_prediction");
    json.expect("use_flow_sigmas", true);
    json.expect("num_train_timesteps", 1000);
    json.expect("invert_sigmas", false);
}

/// Shapes do not tell the heads: `heads` does, or with 0 they have the published size.
TransformerSizes fromShapes(const TensorFile& file, int64_t heads) {
    const auto side = [&](const std::string& key, size_t dim) {
        const auto found = file.entries().find(key);
        if (found == file.entries().end() || found->second.shape.size() <= dim ||
            found->second.shape[dim] == 0)
            throw BadInput("{} lacks {}", file.path().string(), key);
        return found->second.shape[dim];
    };
    const Family family = familyOf(file).value();
    const bool isSana = family == Family::Sana;
    TransformerSizes sizes{
        .family = family,
        .width = side("patch_embedding.weight", 0),
        .headSize = isSana ? 112 : 128,
        .hidden = side(isSana ? "transformer_blocks.0.ff.conv_point.weight" : "blocks.0.ffn.net.2.weight", 1),
        .channels = side("patch_embedding.weight", 1),
        .textWidth = side(isSana ? "caption_projection.linear_1.weight"
                                 : "condition_embedder.text_embedder.linear_1.weight",
                          1)};
    while (file.entries().contains(
        fmt::format("{}blocks.{}.attn1.to_q.weight", isSana ? "transformer_" : "", sizes.layers)))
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

nlohmann::json diffusersConfig(const TransformerSizes& sizes) {
    const int64_t heads = sizes.width / sizes.headSize;
    nlohmann::json json{
        {"patch_size", {1, 2, 2}},    {"num_attention_heads", heads},  {"attention_head_dim", sizes.headSize},
        {"num_layers", sizes.layers}, {"in_channels", sizes.channels}, {"out_channels", sizes.channels}};
    if (sizes.family == Family::Wan) {
        json.update({{"_class_name", "WanTransformer3DModel"},
                     {"text_dim", sizes.textWidth},
                     {"ffn_dim", sizes.hidden}});
    } else {
        json.update({{"_class_name", "SanaVideoTransformer3DModel"},
                     {"caption_channels", sizes.textWidth},
                     {"num_cross_attention_heads", heads},
                     {"cross_attention_head_dim", sizes.headSize},
                     {"cross_attention_dim", sizes.width},
                     {"mlp_ratio", static_cast<double>(sizes.hidden) / static_cast<double>(sizes.width)}});
    }
    return json;
}

/// One tensor at a time, since the largest model does not fit most hosts in fp32.
void writeMerged(const fs::path& file, const ParameterSet& parameters, at::ScalarType type,
                 const TensorFile::Rename& rename) {
    NamedTensors layout;
    std::map<std::string, std::string> ours;
    for (const auto& [key, shape] : parameters.shapes()) {
        if (isLoraKey(key)) continue;
        layout[rename(key)] = at::empty(shape, at::device(at::kMeta).dtype(type));
        ours[rename(key)] = key;
    }
    const auto fetch = [&](const std::string& name) {
        return toFiniteDtype(name, mergedWeight(parameters, ours.at(name)), type);
    };
    fs::create_directories(file.parent_path());
    writeSafetensors(file, layout, fetch, {});
    File(file, O_RDONLY).sync();
}

}  // namespace

TensorFile openTransformer(const fs::path& place, const std::string& section) {
    TensorFile file = openWeights(place);
    file.rename([](std::string key) {
        return replaceAll(replaceAll(std::move(key), "_fsdp_wrapped_module.", ""),
                          "_checkpoint_wrapped_module.", "");
    });
    const bool isDistilled =
        file.narrowTo(section + ".") || file.narrowTo("generator.") || file.narrowTo("generator_ema.");
    if (isDistilled && section == "teacher") {
        throw BadInput(
            "{} is a distillation's checkpoint, which holds no teacher; give it as model.generator",
            file.path().string());
    }
    file.narrowTo("model.");
    file.narrowTo("diffusion_model.");
    applyStoredScales(file);
    if (file.entries().contains("x_embedder.proj.weight")) {
        fromOriginalSana(file);
    } else if (file.entries().contains("blocks.0.self_attn.q.weight")) {
        file.rename([](const std::string& key) { return toDiffusersSpelling(key, wanSpellings); });
    }
    if (!familyOf(file)) {
        throw BadInput(
            "{} holds neither a SANA-Video nor a Wan 2.1 transformer{}", file.path().string(),
            file.entries().empty() ? "" : ": its tensors are like " + file.entries().begin()->first);
    }
    return file;
}

std::optional<TransformerSizes> readTransformerConfig(const fs::path& given) {
    const fs::path place = given.has_filename() ? given : given.parent_path();
    const fs::path folder = fs::is_directory(place) ? place : place.parent_path();
    std::optional<fs::path> pipeline;
    if (place == folder) pipeline = folder;
    if (folder.filename() == "transformer") pipeline = folder.parent_path();
    refuseExperts(place, folder, pipeline);
    if (pipeline) {
        expectPlainPipeline(*pipeline, "transformer");
        expectFlowScheduler(*pipeline);
    }
    const auto file = findConfig(place);
    if (!file) return std::nullopt;
    const JsonFile json(*file);
    const auto name = json.get<std::string>("_class_name", "");
    if (name == "SanaVideoTransformer3DModel") return fromDiffusersConfig(json, Family::Sana);
    if (name == "WanTransformer3DModel") return fromDiffusersConfig(json, Family::Wan);
    if (name == "WanModel") return fromOriginalConfig(json);
    if (name.empty()) return std::nullopt;
    json.reject("_class_name",
                fmt::format("is {}, which is neither a SANA-Video nor a Wan 2.1 transformer", name));
}

TransformerSizes readTransformerSizes(const fs::path& place) {
    if (const auto sizes = readTransformerConfig(place)) return *sizes;
    const fs::path beside = (fs::is_directory(place) ? place : place.parent_path()) / "config.json";
    int64_t heads = 0;
    if (fs::exists(beside)) {
        if (const JsonFile json(beside); json.has("num_heads")) heads = json.size("num_heads", 0);
    }
    return fromShapes(openTransformer(place), heads);
}

std::string toOriginalWanKey(const std::string& key) {
    return toOriginalSpelling(key, wanSpellings);
}

void writeDiffusersTransformer(const fs::path& folder, const ParameterSet& parameters,
                               const TransformerSizes& sizes, at::ScalarType type) {
    writeMerged(folder / "diffusion_pytorch_model.safetensors", parameters, type, std::identity());
    writeJson(folder / "config.json", diffusersConfig(sizes));
}

void writeOriginalWan(const fs::path& file, const ParameterSet& parameters, at::ScalarType type) {
    writeMerged(file, parameters, type, toOriginalWanKey);
}

NamedTensors originalSanaTensors(const ParameterSet& parameters, const TransformerSizes& sizes,
                                 at::ScalarType type) {
    NamedTensors ours = stateDict(parameters, type);
    for (const std::string& key : parameters.names()) {
        for (const Fused& fused : fusedLayers) {
            const std::string whole =
                replaceAll(key, fmt::format("{}{}.", fused.stem, fused.letters.front()), fused.whole);
            if (whole == key || isLoraKey(key)) continue;
            std::vector<Tensor> parts;
            for (const std::string& part : partsOf(whole, fused))
                parts.push_back(ours.extract(part).mapped());
            ours[whole] = at::cat(parts);
        }
    }
    NamedTensors original{{"y_embedder.y_embedding", at::zeros({300, sizes.textWidth}, type)},
                          {"pos_embed", at::zeros({1, 1800, sizes.width}, type)}};
    for (auto& [key, tensor] : ours) original[toOriginalSpelling(key, sanaSpellings)] = std::move(tensor);
    return original;
}

}  // namespace reelsmith
