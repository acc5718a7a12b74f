#include "trainer/recipes/catalog/import/sana_keys.h"

namespace reelsmith::sana_keys {

void translateEncoders(ConfigConverter& t) {
    t.expect("vae.vae_type", "WanVAE");
    t.expect("vae.vae_latent_dim", "16");
    t.expect("vae.vae_downsample_rate", "8");
    t.expect("vae.vae_stride", TextList{"4", "8", "8"});
    t.rename("vae.vae_pretrained", "model.vae",
             "hf://Efficient-Large-Model/SANA-Video_2B_480p/vae/Wan2.1_VAE.pth");
    t.noEffect({"vae.weight_dtype"}, "the autoencoder's precision is not a setting");
    t.noEffect({"vae.if_cache", "vae.cache_dir"}, "cache.mode and cache.path decide what is kept");

    const std::string gemma = "gemma-2-2b-it";
    const std::string name = "text_encoder.text_encoder_name";
    if (t.text(name, gemma) == gemma) {
        t.derive({name}, "model.text_encoder", "hf://Efficient-Large-Model/" + gemma);
    } else {
        t.unsupported(name,
                      fmt::format("only {} is known by name; give a Gemma-2 as model.text_encoder", gemma));
    }
    t.expect("text_encoder.y_norm", "true");
    t.noEffect({"text_encoder.y_norm_scale_factor", "text_encoder.caption_channels"}, "the weights say so");
    t.rename("text_encoder.model_max_length", "model.text_tokens");
    // A config that describes its encoder and has no instruction means none.
    if (t.has("text_encoder")) t.rename("text_encoder.chi_prompt", "model.instruction", TextList{});
}

void expectLayers(ConfigConverter& t, bool areCausal) {
    t.expect("model.attn_type", areCausal ? "cachedcausal" : "LiteLAReLURope");
    t.expect("model.ffn_type", areCausal ? "CachedGLUMBConvTemp" : "GLUMBConvTemp");
    t.expect("model.pos_embed_type", areCausal ? "casual_wan_rope" : "wan_rope");
    for (const char* key : {"model.use_pe", "model.qk_norm", "model.cross_norm"}) t.expect(key, "true");
    t.expect("model.mlp_acts", TextList{"silu", "silu", ""});
    t.expect("model.t_kernel_size", "3");
    t.expect("model.linear_head_dim", "112");
    t.noEffect({"model.model", "model.mlp_ratio"}, "the weights give the sizes");
    t.noEffect({"model.fp32_attention"}, "the attention's precision is not a setting");
}

void translateSamplingShift(ConfigConverter& t, const std::string& to) {
    const bool hasOwn = t.has("scheduler.inference_flow_shift");
    t.rename(hasOwn ? "scheduler.inference_flow_shift" : "scheduler.flow_shift", to,
             t.has("scheduler") ? "1" : "7");
}

}  // namespace reelsmith::sana_keys
