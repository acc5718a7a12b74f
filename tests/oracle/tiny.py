"""A small random text-to-video model, saved as diffusers saves it, and what it computes."""

import shutil

import torch
from common import decode, encode, randomised, run_unet, save, save_json, with_gradients
from diffusers import AutoencoderKL, DDIMScheduler, UNet3DConditionModel
from safetensors.torch import load_file
from tokens import open_clip_tokenizer
from transformers import CLIPTextConfig, CLIPTextModel

MODELSCOPE = {
    "beta_schedule": "scaled_linear",
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "steps_offset": 1,
    "clip_sample": False,
    "set_alpha_to_one": False,
}
SAMPLERS = {  # scheduler options, steps, eta
    "modelscope": (MODELSCOPE, 50, 0.0),
    "uneven-steps-with-eta": (MODELSCOPE, 30, 0.7),
    "velocity-trailing": (
        {"prediction_type": "v_prediction", "timestep_spacing": "trailing", "clip_sample": False},
        10,
        0.0,
    ),
    "zero-snr": (
        MODELSCOPE
        | {"prediction_type": "v_prediction", "timestep_spacing": "trailing", "rescale_betas_zero_snr": True},
        10,
        0.0,
    ),
    "cosine-clipped": ({"beta_schedule": "squaredcos_cap_v2", "clip_sample": True}, 8, 0.0),
}
PROMPTS = ["a red panda", "Crème brûlée, 猫"]


def make_unet():
    return UNet3DConditionModel(
        block_out_channels=(16, 24, 32),
        down_block_types=("CrossAttnDownBlock3D", "CrossAttnDownBlock3D", "DownBlock3D"),
        up_block_types=("UpBlock3D", "CrossAttnUpBlock3D", "CrossAttnUpBlock3D"),
        layers_per_block=2,
        attention_head_dim=8,
        cross_attention_dim=20,
        norm_num_groups=4,
    )


def make_vae():
    return AutoencoderKL(
        block_out_channels=(8, 16, 24),
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        layers_per_block=2,
        norm_num_groups=4,
    )


def make_text(activation):
    sizes = {"hidden_size": 20, "intermediate_size": 36, "num_hidden_layers": 2, "num_attention_heads": 4}
    return CLIPTextModel(CLIPTextConfig(hidden_act=activation, **sizes))


def embed(text, captions):
    return text(open_clip_tokenizer()(captions)).last_hidden_state


def write_unet(out, unet):
    for name, sides in {"unet": (8, 12), "unet-odd": (7, 10)}.items():
        inputs = {
            "latents": torch.randn(2, 3, *sides, 4),
            "timesteps": torch.tensor([3, 947]),
            "text": torch.randn(2, 5, 20),
        }
        save(out / f"{name}.safetensors", inputs | with_gradients(unet, run_unet(unet, **inputs)))


def write_vae(out, vae):
    pixels, noise = torch.rand(3, 16, 24, 3) * 2 - 1, torch.randn(3, 4, 6, 4)
    mean, log_variance = encode(vae, pixels)
    output = decode(vae, mean + (log_variance / 2).exp() * noise)
    moments = {"pixels": pixels, "noise": noise, "mean": mean, "log_variance": log_variance}
    save(out / "vae.safetensors", moments | with_gradients(vae, output))


def write_text(out, name, text):
    ids = open_clip_tokenizer()(PROMPTS)
    results = with_gradients(text, text(ids).last_hidden_state)
    prefixed = {
        key.replace("grad.text_model.", "grad.").replace("grad.", "grad.text_model."): value
        for key, value in results.items()
    }
    save(out / f"{name}.safetensors", {"ids": ids, **prefixed})


def write_older_layout(out):
    """As the 2023 releases are stored: fp16 variants, old attention names, a table of positions."""
    folder = out / "older"
    shutil.copytree(out / "tiny", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    for source in (out / "tiny").glob("*/*.safetensors"):
        part = source.parent.name
        tensors = {key: value.half() for key, value in load_file(source).items()}
        if part == "vae":
            for new, old in {
                "to_q": "query",
                "to_k": "key",
                "to_v": "value",
                "to_out.0": "proj_attn",
            }.items():
                tensors = {key.replace(new, old): value for key, value in tensors.items()}
        if part == "text_encoder":
            tensors = {"text_model." + key.removeprefix("text_model."): t for key, t in tensors.items()}
            tensors["text_model.embeddings.position_ids"] = torch.arange(77)[None]
        save(folder / part / f"{source.stem}.fp16.safetensors", tensors)


@torch.no_grad()
def write_trajectories(out, unet, vae, text):
    positive, negative = embed(text, PROMPTS), embed(text, ["blurry"] * 2)
    for name, (options, steps, eta) in SAMPLERS.items():
        scheduler = DDIMScheduler(**options)
        scheduler.save_pretrained(out / "samplers" / name)
        scheduler.set_timesteps(steps)
        path, fresh = [torch.randn(2, 3, 4, 4, 4)], torch.randn(steps, 2, 3, 4, 4, 4)
        for timestep, noise in zip(scheduler.timesteps, fresh, strict=True):
            away, towards = (run_unet(unet, path[-1], timestep, prompt) for prompt in (negative, positive))
            answer = away + 9 * (towards - away)
            path.append(scheduler.step(answer, timestep, path[-1], eta, variance_noise=noise).prev_sample)
        video = decode(vae, path[-1].flatten(0, 1) / vae.config.scaling_factor).unflatten(0, (2, 3))
        tensors = {
            "path": torch.stack(path),
            "fresh": fresh,
            "timesteps": scheduler.timesteps,
            "video": video,
        }
        save(out / "samplers" / name / "trajectory.safetensors", tensors | {"eta": torch.tensor(eta)})


def write_training(out, unet, vae, text):
    """Twenty updates with warm-up, clipping and AdamW. Changes the UNet, so it comes last."""
    steps, scheduler = 20, DDIMScheduler(**MODELSCOPE)
    drawn = {
        "pixels": torch.rand(steps, 2, 3, 16, 16, 3) * 2 - 1,
        "posterior_noise": torch.randn(steps, 2, 3, 4, 4, 4),
        "noise": torch.randn(steps, 2, 3, 4, 4, 4),
        "timesteps": torch.randint(1000, (steps, 2)),
    }
    optimizer = torch.optim.AdamW(unet.parameters(), lr=1e-3, weight_decay=0.5)
    warm_up = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: min(1, (done + 1) / 5))
    losses, norms = [], []
    for pixels, posterior_noise, noise, timesteps in zip(*drawn.values(), strict=True):
        with torch.no_grad():
            mean, log_variance = (x.unflatten(0, (2, 3)) for x in encode(vae, pixels.flatten(0, 1)))
            latents = (mean + (log_variance / 2).exp() * posterior_noise) * vae.config.scaling_factor
            prompts = embed(text, PROMPTS)
        answer = run_unet(unet, scheduler.add_noise(latents, noise, timesteps), timesteps, prompts)
        losses.append(torch.nn.functional.mse_loss(answer, noise))
        optimizer.zero_grad()
        losses[-1].backward()
        norms.append(torch.nn.utils.clip_grad_norm_(unet.parameters(), 1.0))
        optimizer.step()
        warm_up.step()
    results = {"losses": torch.stack(losses), "norms": torch.stack(norms), "final": unet.conv_out.weight}
    save(out / "training.safetensors", drawn | results)


def write(out):
    torch.manual_seed(0)
    unet, vae, text = randomised(make_unet()), randomised(make_vae()), randomised(make_text("gelu"))
    quick = randomised(make_text("quick_gelu"))
    parts = {"unet": unet, "vae": vae, "text_encoder": text, "scheduler": DDIMScheduler(**MODELSCOPE)}
    for name, part in parts.items():
        part.save_pretrained(out / "tiny" / name)
    quick.save_pretrained(out / "quick-gelu")
    save_json(out / "prompts.json", {"prompts": PROMPTS})

    write_unet(out, unet)
    write_vae(out, vae)
    write_text(out, "text", text)
    write_text(out, "text-quick-gelu", quick)
    write_older_layout(out)
    write_trajectories(out, unet, vae, text)
    write_training(out, unet, vae, text)
