#include "trainer/recipes/text2video/modelscope_release.h"

#include <algorithm>
#include <cmath>

#include "trainer/hub/hub.h"
#include "trainer/hub/uri.h"
#include "trainer/models/io/model_files.h"
#include "trainer/text/clip/open_clip_vocabulary.h"

namespace reelsmith::text2video {
namespace {

constexpr auto openClipMerges = "bpe_simple_vocab_16e6.txt.gz";
constexpr auto clipOnHub = "hf://openai/clip-vit-base-patch32";  // every CLIP has the same vocabulary

JsonFile section(const JsonFile& configuration, const std::string& name) {
    const JsonFile model(configuration.path(), configuration.get<nlohmann::json::object_t>("model"));
    return {model.path(), model.get<nlohmann::json::object_t>(name)};
}

BpeModel findVocabulary(const fs::path& folder, Log& log) {
    if (fs::is_directory(folder / "tokenizer")) return BpeModel(folder / "tokenizer");
    if (fs::exists(folder / openClipMerges)) return readOpenClipVocabulary(folder / openClipMerges);
    try {
        return BpeModel(resolveModelPath(clipOnHub, log, DownloadFilter::tokenizer()));
    } catch (const BadInput& error) {
        throw BadInput(
            "{} needs CLIP's vocabulary: put a CLIP tokenizer folder or OpenCLIP's {} in it. Fetching one "
            "failed: {}",
            folder.string(), openClipMerges, error.what());
    }
}

}  // namespace

ModelScopeRelease::ModelScopeRelease(const fs::path& folder)
    : ModelScopeRelease(JsonFile(folder / configurationName)) {}

ModelScopeRelease::ModelScopeRelease(const JsonFile& configuration)
    : folder_(configuration.path().parent_path()),
      modelConfig_(section(configuration, "model_cfg")),
      modelArgs_(section(configuration, "model_args")) {}

UNet3DConfig ModelScopeRelease::unetConfig() const {
    modelConfig_.expect("temporal_attention", "True");
    modelConfig_.expect("unet_num_heads", 8);  // of the stem alone, where diffusers has no other choice

    UNet3DConfig c;
    c.inChannels = modelConfig_.size("unet_in_dim", c.inChannels);
    c.outChannels = modelConfig_.size("unet_out_dim", c.outChannels);
    c.layersPerBlock = modelConfig_.size("unet_res_blocks", c.layersPerBlock);
    c.headSize = modelConfig_.size("unet_head_dim", c.headSize);
    c.textWidth = modelConfig_.size("unet_context_dim", c.textWidth);
    const int64_t stemWidth = modelConfig_.size("unet_dim", c.widths.front());
    if (stemWidth % c.norm.groups != 0) modelConfig_.reject("unet_dim", "must be a multiple of 32");
    c.widths = modelConfig_.sizes("unet_dim_mult", {1, 2, 4, 4});
    if (c.widths.front() != 1) modelConfig_.reject("unet_dim_mult", "must start with 1");

    const auto scales = modelConfig_.get<std::vector<double>>("unet_attn_scales", {1, 0.5, 0.25});
    c.downAttention.clear();
    for (int level = 0; level < std::ssize(c.widths); ++level) {
        c.widths[level] *= stemWidth;
        c.downAttention.push_back(std::ranges::count(scales, std::ldexp(1.0, -level)) > 0);
    }
    c.upAttention.assign(c.downAttention.rbegin(), c.downAttention.rend());
    return c;
}

AutoencoderConfig ModelScopeRelease::vaeConfig() const {
    return fs::exists(weightsFile("ckpt_autoencoder")) ? inferVaeConfig(vaeWeights()) : AutoencoderConfig{};
}

ClipTextConfig ModelScopeRelease::textConfig() const {
    if (fs::exists(weightsFile("ckpt_clip"))) return inferTextConfig(textWeights());
    return {{.width = 1024, .mlpWidth = 4096, .layers = 23, .heads = 16, .quickGelu = false}};  // ViT-H-14
}

JsonFile ModelScopeRelease::schedulerConfig() const {
    const auto predicted = modelConfig_.get<std::string>("mean_type", "eps");
    if (predicted != "eps" && predicted != "v") modelConfig_.reject("mean_type", "must be eps or v");
    return {modelConfig_.path(),
            {{"_class_name", "DDIMScheduler"},
             {"num_train_timesteps", modelConfig_.size("num_timesteps", 1000)},
             {"beta_schedule", "scaled_linear"},
             {"beta_start", 0.00085},
             {"beta_end", 0.012},
             {"prediction_type", predicted == "v" ? "v_prediction" : "epsilon"},
             {"timestep_spacing", "leading"},
             {"steps_offset", 1},
             {"clip_sample", false},
             {"set_alpha_to_one", false}}};
}

ClipTokenizer ModelScopeRelease::tokenizer(Log& log) const {
    return {findVocabulary(folder_, log), "!"};  // OpenCLIP pads with id 0, wherever the vocabulary is from
}

TensorFile ModelScopeRelease::unetWeights() const {
    return fromModelScopeUnet(openWeights(weightsFile("ckpt_unet")), unetConfig());
}

TensorFile ModelScopeRelease::vaeWeights() const {
    return fromLatentDiffusionVae(openWeights(weightsFile("ckpt_autoencoder")));
}

TensorFile ModelScopeRelease::textWeights() const {
    return fromOpenClipText(openWeights(weightsFile("ckpt_clip")));
}

fs::path ModelScopeRelease::weightsFile(const std::string& key) const {
    const auto name = modelArgs_.get<std::string>(key);
    if (!isSafeRelativePath(name)) modelArgs_.reject(key, "must name a file in the model's folder");
    return folder_ / name;
}

}  // namespace reelsmith::text2video
