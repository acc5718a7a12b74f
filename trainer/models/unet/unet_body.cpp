#include "trainer/models/unet/unet_body.h"

namespace reelsmith {
namespace {

std::vector<bool> readAttention(const JsonFile& json, const std::string& key, const std::string& plainBlock,
                                std::vector<bool> hasAttention, size_t levels) {
    if (json.has(key)) {
        hasAttention.clear();
        for (const auto& type : json.get<std::vector<std::string>>(key)) {
            if (type != plainBlock && type != "CrossAttn" + plainBlock)
                json.reject(key, "names the unknown block " + type);
            hasAttention.push_back(type != plainBlock);
        }
    }
    if (hasAttention.size() != levels) json.reject(key, "must be as long as block_out_channels");
    return hasAttention;
}

}  // namespace

void readUNetLayout(const JsonFile& json, const std::string& suffix, UNetLayout& layout) {
    json.expect("act_fn", "silu");
    json.expect("mid_block_scale_factor", 1);
    json.expect("num_attention_heads", nullptr);
    json.expect("time_cond_proj_dim", nullptr);
    json.expect("downsample_padding", 1);

    layout.inChannels = json.size("in_channels", layout.inChannels);
    layout.outChannels = json.size("out_channels", layout.outChannels);
    layout.widths = json.sizes("block_out_channels", layout.widths);
    if (layout.widths.front() % 2 != 0) json.reject("block_out_channels", "must start with an even width");
    const size_t levels = layout.widths.size();
    layout.downAttention =
        readAttention(json, "down_block_types", "DownBlock" + suffix, layout.downAttention, levels);
    layout.upAttention =
        readAttention(json, "up_block_types", "UpBlock" + suffix, layout.upAttention, levels);
    layout.layersPerBlock = json.size("layers_per_block", layout.layersPerBlock);
    layout.textWidth = json.size("cross_attention_dim", layout.textWidth);
    layout.norm = {.groups = json.size("norm_num_groups", layout.norm.groups),
                   .eps = json.get("norm_eps", layout.norm.eps)};
}

}  // namespace reelsmith
