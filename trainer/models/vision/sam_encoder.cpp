#include "trainer/models/vision/sam_encoder.h"

#include "trainer/base/text/strings.h"
#include "trainer/models/io/model_files.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

constexpr double samEps = 1e-6;

/// transformers' names, and the original ones.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> renames{
    {{"patch_embed.projection.", "patch_embed.proj."},
     {"neck.conv1.", "neck.0."},
     {"neck.layer_norm1.", "neck.1."},
     {"neck.conv2.", "neck.2."},
     {"neck.layer_norm2.", "neck.3."},
     {"layers.", "blocks."},
     {".layer_norm", ".norm"}}};

Parameter relativePositionTable(const Weights& w, const std::string& name, const SamConfig& config,
                                int64_t window) {
    return w.parameter(name, {2 * window - 1, config.width / config.heads}, Init::zeros());
}

}  // namespace

SamConfig SamConfig::read(const fs::path& folder) {
    const JsonFile whole(folder / "config.json");
    const JsonFile file(whole.path(), whole.get("vision_config", whole.root()));
    file.expect("hidden_act", "gelu");
    file.expect("layer_norm_eps", samEps);
    file.expect("num_channels", 3);
    for (const char* key : {"qkv_bias", "use_abs_pos", "use_rel_pos"}) file.expect(key, true);
    SamConfig config;
    config.side = file.size("image_size", config.side);
    config.patch = file.size("patch_size", config.patch);
    config.width = file.size("hidden_size", config.width);
    config.mlpWidth = file.size("mlp_dim", 4 * config.width);
    config.heads = file.size("num_attention_heads", config.heads);
    config.blocks = file.size("num_hidden_layers", config.blocks);
    config.window = file.size("window_size", config.window);
    config.globalBlocks = file.get("global_attn_indexes", config.globalBlocks);
    config.channels = file.size("output_channels", config.channels);
    if (config.width % config.heads != 0) file.reject("num_attention_heads", "must divide hidden_size");
    if (config.side % config.patch != 0) file.reject("patch_size", "must divide image_size");
    return config;
}

SamConfig SamConfig::of(const TensorFile& weights) {
    const auto size = [&](const std::string& name, size_t dimension) {
        const auto entry = weights.entries().find(name);
        if (entry == weights.entries().end() || entry->second.shape.size() <= dimension ||
            entry->second.shape[dimension] == 0)
            throw BadInput("{} holds no Segment Anything encoder: it lacks {}", weights.path().string(),
                           name);
        return entry->second.shape[dimension];
    };
    SamConfig config{.patch = size("patch_embed.proj.weight", 2),
                     .width = size("pos_embed", 3),
                     .mlpWidth = size("blocks.0.mlp.lin1.weight", 0),
                     .blocks = 0,
                     .globalBlocks = {},
                     .channels = size("neck.0.weight", 0)};
    config.side = size("pos_embed", 1) * config.patch;
    config.heads = std::max<int64_t>(config.width / size("blocks.0.attn.rel_pos_h", 1), 1);
    const auto distances = [&] { return fmt::format("blocks.{}.attn.rel_pos_h", config.blocks); };
    for (; weights.entries().contains(distances()); ++config.blocks) {
        const int64_t window = (size(distances(), 0) + 1) / 2;
        if (window == config.grid()) {
            config.globalBlocks.push_back(config.blocks);
        } else {
            config.window = window;
        }
    }
    return config;
}

TensorFile SamImageEncoder::openWeights(const fs::path& path) {
    // Its sizes are inferred from the tensors, but those do not show all that a config can change.
    if (const auto config = findConfig(path)) SamConfig::read(config->parent_path());
    TensorFile file = reelsmith::openWeights(path);
    file.rename([](const std::string& key) -> std::string {
        const size_t dot = key.find('.');
        const std::string part = key.substr(0, dot);
        if (dot == std::string::npos || (part != "image_encoder" && part != "vision_encoder")) return {};
        std::string name = key.substr(dot + 1);
        for (const auto& [from, to] : renames) name = replaceAll(std::move(name), from, to);
        return name;
    });
    return file;
}

SamImageEncoder::Block::Block(const Weights& w, const SamConfig& config, int64_t window)
    : window_(window),
      heads_(config.heads),
      norm1_(w / "norm1", config.width, samEps),
      qkv_(w / "attn.qkv", config.width, 3 * config.width),
      relPosH_(relativePositionTable(w / "attn", "rel_pos_h", config, window)),
      relPosW_(relativePositionTable(w / "attn", "rel_pos_w", config, window)),
      proj_(w / "attn.proj", config.width, config.width),
      norm2_(w / "norm2", config.width, samEps),
      lin1_(w / "mlp.lin1", config.width, config.mlpWidth),
      lin2_(w / "mlp.lin2", config.mlpWidth, config.width) {
    w.markBlock();
}

Tensor SamImageEncoder::Block::windowAttention(const Tensor& windows) const {
    // Each [N,L,heads,D].
    const auto qkv = qkv_(windows).flatten(1, 2).unflatten(2, {3, heads_, -1}).unbind(2);
    const Tensor coords = at::arange(window_, at::dtype(at::kLong).device(windows.device()));
    const Tensor distances = (coords.unsqueeze(1) - coords + (window_ - 1)).flatten();
    const auto table = [&](const Parameter& rows) {  // [query position, key position, D]
        return (*rows).index_select(0, distances).unflatten(0, {window_, window_});
    };
    const Tensor queries = qkv[0].transpose(1, 2).unflatten(2, {window_, window_});
    const Tensor relH = at::einsum("nhyxd,ykd->nhyxk", {queries, table(relPosH_)}).contiguous();
    const Tensor relW = at::einsum("nhyxd,xkd->nhyxk", {queries, table(relPosW_)}).contiguous();
    const Tensor bias = (relH.unsqueeze(-1) + relW.unsqueeze(-2)).flatten(4, 5).flatten(2, 3);
    return proj_(ops::attention(qkv[0], qkv[1], qkv[2], qkv[0].size(3), {.mask = bias}).reshape_as(windows));
}

Tensor SamImageEncoder::Block::operator()(const Tensor& x) const {
    return checkpointBlock({x}, [this](const Tensors& in) {
        const int64_t grid = in[0].size(1);
        const int64_t count = (grid + window_ - 1) / window_;
        const int64_t extra = count * window_ - grid;  // zeros, which are attended to like any patch
        const Tensor padded = at::constant_pad_nd(norm1_(in[0]), {0, 0, 0, extra, 0, extra});
        const Tensor windows =
            padded.unflatten(2, {count, window_}).unflatten(1, {count, window_}).transpose(2, 3);
        const Tensor attended =
            windowAttention(windows.flatten(0, 2)).reshape_as(windows).transpose(2, 3).reshape_as(padded);
        const Tensor y = in[0] + attended.narrow(1, 0, grid).narrow(2, 0, grid);
        return y + lin2_(at::gelu(lin1_(norm2_(y))));
    });
}

SamImageEncoder::SamImageEncoder(const Weights& w, const SamConfig& config)
    : patchEmbed_(w / "patch_embed.proj", 3, config.width,
                  {.kernel = config.patch, .stride = config.patch, .padding = 0}),
      posEmbed_(w.parameter("pos_embed", {1, config.grid(), config.grid(), config.width}, {.std = 0.5})),
      neck0_(w / "neck" / 0, config.width, config.channels, {.kernel = 1, .bias = false}),
      neck1_(w / "neck" / 1, config.channels, samEps),
      neck2_(w / "neck" / 2, config.channels, config.channels, {.bias = false}),
      neck3_(w / "neck" / 3, config.channels, samEps) {
    blocks_.reserve(config.blocks);
    for (int64_t i = 0; i < config.blocks; ++i) {
        const bool isGlobal = std::ranges::count(config.globalBlocks, i) > 0;
        blocks_.emplace_back(w / "blocks" / i, config, isGlobal ? config.grid() : config.window);
    }
}

Tensor SamImageEncoder::operator()(const Tensor& bytes, const Tensor& inside) const {
    const Tensor mean = toDevice(at::tensor({123.675F, 116.28F, 103.53F}), bytes.device());
    const Tensor stddev = toDevice(at::tensor({58.395F, 57.12F, 57.375F}), bytes.device());
    Tensor x = patchEmbed_((bytes.to(at::kFloat) - mean) / stddev * inside);
    x = x + *posEmbed_;
    for (const Block& block : blocks_) x = block(x);
    x = neck1_(neck0_(x));
    return neck3_(neck2_(x));
}

}  // namespace reelsmith
