"""A small random outpainting model put together from diffusers' parts, one training step, and a canvas."""

import itertools

import anchor
import torch
from common import decode, encode, randomised, run_unet, save, save_json
from diffusers import AutoencoderKL, DDIMScheduler, MotionAdapter, UNet2DConditionModel, UNetMotionModel
from diffusers.models.attention_processor import IPAdapterAttnProcessor2_0
from diffusers.models.embeddings import TimestepEmbedding, Timesteps
from motion import WIDTHS, as_animatediff, original_layout, original_name
from torch import nn
from transformers import SamVisionConfig, SamVisionModel

SCHEDULE = {
    "beta_schedule": "linear",
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "steps_offset": 1,
    "clip_sample": False,
    "prediction_type": "v_prediction",
    "rescale_betas_zero_snr": True,
}
REDUCTION = 4


class Outpainter(nn.Module):
    def __init__(self, base_config, adapter, channels, tokens, layers, head_size):
        super().__init__()
        width, text = base_config["block_out_channels"][0], base_config["cross_attention_dim"]
        self.unet = UNetMotionModel.from_unet2d(UNet2DConditionModel.from_config(base_config), adapter, False)
        self.unet.conv_in = nn.Conv2d(9, width, 3, padding=1)
        for name, layer in self.unet.named_modules():
            if name.endswith("attn2") and "motion_modules" not in name:
                layer.set_processor(IPAdapterAttnProcessor2_0(layer.query_dim, text, tokens))
        self.temporal_proj = anchor.TemporalProjection(channels, head_size)
        self.image_proj_model = anchor.make_resampler(4 * channels, text, tokens, layers, head_size)
        self.add_cond_embedding = TimestepEmbedding(6 * width, text)
        self.fps_embedding = TimestepEmbedding(width, 4 * width)
        self.code = Timesteps(width, flip_sin_to_cos=True, downscale_freq_shift=0)

    def forward(self, noisy, timesteps, unknown, masked, text, stride, position, features):
        batch, frames = noisy.shape[:2]
        place = self.add_cond_embedding(self.code(position.flatten()).reshape(batch, -1))
        tokens = self.image_proj_model(self.temporal_proj(features)) + place[:, None]
        context = (text.repeat_interleave(frames, 0), [tokens.repeat_interleave(frames, 0)])
        channels = torch.cat([noisy, unknown[:, None].expand(-1, frames, -1, -1, -1), masked], -1)
        shift = self.fps_embedding(self.code(stride))
        with self.unet.time_embedding.register_forward_hook(lambda _layer, _inputs, time: time + shift):
            return run_unet(self.unet, channels, timesteps, context)


def released_keys(tensors):
    """An Outpainter's tensors under the names of Follow-Your-Canvas."""
    resampler = {key: t for key, t in tensors.items() if key.startswith("image_proj_model.")}
    rest = {original_name(key.removeprefix("unet.")): t for key, t in tensors.items() if key not in resampler}
    return anchor.resampler_keys(resampler) | anchor.renamed(rest, {r"processor\.(to_._ip)\.0": r"\1"})


def write_ip_adapter(out, base_config):
    """As IP-Adapter Plus is stored, for another image encoder; and where each tensor belongs."""
    resampler = anchor.resampler_keys(randomised(anchor.make_resampler(11, 20, 5, 2, 4)).state_dict())
    expected = {f"image_proj_model.{key}": t for key, t in resampler.items() if key != "proj_in.weight"}
    base, layers = UNet2DConditionModel.from_config(base_config), {}
    for number, name in enumerate(base.attn_processors):
        attention = name.removesuffix(".processor")
        for key in ("to_v_ip.weight", "to_k_ip.weight") if attention.endswith("attn2") else ():
            tensor = torch.randn(base.get_submodule(attention).query_dim, 20)
            layers[f"{number}.{key}"] = expected[f"{attention}.{key}"] = tensor
    torch.save({"image_proj": resampler, "ip_adapter": layers}, out / "ip-adapter.bin")
    save(out / "ip-adapter-placed.safetensors", expected)


def encode_clips(vae, pixels, noise=0):
    mean, log_variance = (x.unflatten(0, pixels.shape[:2]) for x in encode(vae, pixels.flatten(0, 1)))
    return (mean + (log_variance / 2).exp() * noise) * vae.config.scaling_factor


def unknown_latents(known):
    unknown = (1 - known.float()).movedim(-1, 1)
    return nn.functional.interpolate(unknown, scale_factor=1 / REDUCTION, mode="nearest").movedim(1, -1)


def write_step(out, model, vae, sam):
    """Three clips, of which the second has its anchor dropped."""
    frames, latents = 5, (3, 5, 4, 6, 4)
    known, inside = torch.zeros(3, 16, 24, 1, dtype=torch.uint8), torch.ones(3, 32, 32, 1, dtype=torch.uint8)
    known[0, 5:, :10], known[1, :7, 13:], inside[0, 20:], inside[2, :, 27:] = 1, 1, 0, 0
    batch = {
        "video": torch.randint(256, (3, frames, 16, 24, 3), dtype=torch.uint8),
        "known": known,
        "anchor": torch.randint(256, (3, frames, 32, 32, 3), dtype=torch.uint8),
        "anchor_inside": inside,
        "position": torch.tensor(
            [[-9, 31, 25, 40, 16, 24], [7, -2, 30, 30, 16, 24], [40, 3, 33, 28, 16, 24]]
        ),
        "stride": torch.tensor([2, 16, 7]),
        "text_embedding": torch.randn(3, 5, 20),
    }
    drawn = {name: torch.randn(latents) for name in ("posterior_noise", "masked_noise", "noise")}
    noise, timesteps, keeps = drawn["noise"], torch.tensor([999, 4, 511]), torch.tensor([1.0, 0, 1])
    scheduler = DDIMScheduler(**SCHEDULE)
    with torch.no_grad():
        pixels = batch["video"] / 127.5 - 1
        clean = encode_clips(vae, pixels, drawn["posterior_noise"])
        masked = encode_clips(vae, pixels * known[:, None], drawn["masked_noise"])
        rows = zip(batch["anchor"], inside, keeps, strict=True)
        features = torch.stack([keep * anchor.run_sam(sam, clip, mask) for clip, mask, keep in rows])
    told = (batch["text_embedding"], batch["stride"], batch["position"], features)
    answer = model(
        scheduler.add_noise(clean, noise, timesteps), timesteps, unknown_latents(known), masked, *told
    )
    loss = nn.functional.mse_loss(answer, scheduler.get_velocity(clean, noise, timesteps))
    loss.backward()
    results = {"timesteps": timesteps, "keeps": keeps, "output": loss, "direction": torch.tensor(1.0)}
    gradients = {f"grad.{key}": t for key, t in released_keys(anchor.gradients(model)).items()}
    save(out / "step.safetensors", batch | drawn | results | gradients)


def starting_noise(shape):
    """What Reelsmith draws for `Seed(0) / 0 / "start"`, the first round."""

    def mix(x):
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
            x = (x ^ x >> shift) * factor % 2**64
        return x ^ x >> 31

    bits = mix(0)
    for part in [0, *b"start", -1]:
        bits = mix(mix(bits) + part)
    return torch.randn(shape, generator=torch.Generator().manual_seed(bits))


def bell(count, middle):
    return torch.exp(-((torch.arange(count) - middle) ** 2) / (0.02 * count**2))


@torch.no_grad()
def outpaint_canvas(model, vae, sam, source, text, upstream):
    """6 frames of 20×12 at (9, 6) of 40×24, from tiles of 4 frames of 24×16 that are stepped one by one."""
    canvas, known = torch.zeros(1, 6, 24, 40, 3), torch.zeros(1, 24, 40, 1)
    canvas[:, :, 6:18, 9:29], known[:, 6:18, 9:29] = source / 127.5 - 1, 1
    masked, unknown = encode_clips(vae, canvas), unknown_latents(known)
    resized = nn.functional.interpolate(
        source.movedim(-1, 1).float(), (19, 32), mode="bilinear", antialias=True
    )
    squares = nn.functional.pad(resized.round(), (0, 0, 0, 13)).movedim(1, -1)
    features = anchor.run_sam(sam, squares, (torch.arange(32) < 19)[:, None, None])[None]
    weights = torch.einsum("f,y,x->fyx", bell(4, 1.5), bell(4, 2 if upstream else 1.5), bell(6, 2.5))[
        ..., None
    ]

    scheduler = DDIMScheduler(**SCHEDULE, timestep_spacing="leading" if upstream else "trailing")
    scheduler.set_timesteps(2)
    latents = starting_noise(masked.shape)
    for timestep in scheduler.timesteps:
        total, count = torch.zeros_like(latents), torch.zeros_like(latents)
        for f, y, x in itertools.product([0, 2], [0, 2], [0, 4]):
            tile = (slice(None), slice(f, f + 4), slice(y, y + 4), slice(x, x + 6))
            offset = [y - 6, x - 9] if upstream else [4 * y + 8 - 12, 4 * x + 12 - 19]
            window = (latents[tile], timestep, unknown[:, *tile[2:]], masked[tile])
            told = (torch.tensor([8]), torch.tensor([[*offset, 12, 20, 16, 24]]))
            towards, away, unanchored = (
                model(*window, prompt[None], *told, share * features[tile[:2]])
                for prompt, share in [(text[0], 1), (text[1], 1), (text[1], 0)]
            )
            answer = unanchored + 2 * (away - unanchored) + 3 * (towards - away)
            total[tile] += weights * scheduler.step(answer, timestep, latents[tile]).prev_sample
            count[tile] += weights
        latents = total / count
    result = ((decode(vae, latents[0] / vae.config.scaling_factor) + 1) * 127.5).clamp(0, 255)
    result[:, 6:18, 9:29] = source
    return result


def write_shapes(out, base_config):
    with torch.device("meta"):
        model = Outpainter(base_config, MotionAdapter(motion_max_seq_length=64), 256, 64, 4, 64)
        sam = anchor.renamed(SamVisionModel(SamVisionConfig()).state_dict(), anchor.SAM_ORIGINAL_NAMES)
    for name, tensors in {"unet": released_keys(dict(model.named_parameters())), "sam": sam}.items():
        save_json(out / f"published-{name}.json", {key: t.shape for key, t in tensors.items()})


def write(out, motion):
    """`motion` is the folder that motion.py has written."""
    sam, vae = anchor.write(out), AutoencoderKL.from_pretrained(motion / "sd2/vae").eval()
    base_config = UNet2DConditionModel.load_config(motion / "sd2/unet")
    adapter = MotionAdapter(
        WIDTHS, motion_layers_per_block=1, motion_norm_num_groups=4, motion_max_seq_length=8
    )
    model = randomised(Outpainter(base_config, adapter, 6, 5, 2, 4))
    as_animatediff(model.unet, frames=None, pooled=False)

    whole = original_layout(adapter) | released_keys({key: t.data for key, t in model.named_parameters()})
    state = {f"module.{key}": t for key, t in whole.items()}
    torch.save({"epoch": 1, "global_step": 40000, "state_dict": state}, out / "checkpoint.ckpt")
    write_ip_adapter(out, base_config)
    write_step(out, model, vae, sam)

    source, text = torch.randint(256, (6, 12, 20, 3), dtype=torch.uint8), torch.randn(2, 5, 20)
    results = {
        str(switch).lower(): outpaint_canvas(model, vae, sam, source, text, switch)
        for switch in (False, True)
    }
    save(out / "canvas.safetensors", {"source": source, "text": text} | results)
    write_shapes(out, UNet2DConditionModel.load_config(motion / "published/sd21"))
