"""The networks of pose animation. Those that no package has are written from their description."""

import torch
from diffusers import UNetMotionModel
from diffusers.models.attention import FeedForward
from diffusers.models.unets.unet_motion_model import AnimateDiffTransformer3D
from motion import as_animatediff, original_layout, original_name, run_motion, run_stills
from torch import nn
from torch.nn.functional import silu


def conv(inputs, outputs, kernel=3, **options):
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, **options)


class Guider(nn.Module):
    def __init__(self, widths, unet_widths, motion=None):
        """`motion` is the heads and the groups of motion modules."""
        super().__init__()
        wide = [3 * width for width in widths]
        steps = [
            conv(a, b if stride == 2 else a, stride=stride, groups=3)
            for a, b in zip(wide, wide[1:], strict=False)
            for stride in (1, 2)
        ]
        self.backbone = nn.ModuleDict({"conv_in": conv(9, wide[0], groups=3), "blocks": nn.ModuleList(steps)})
        gate = nn.Sequential(conv(wide[-1], widths[-1] // 2), nn.SiLU(), conv(widths[-1] // 2, 3, 7))
        self.gate_module = nn.ModuleDict({"gate_layer": gate})
        self.outputs = [unet_widths[0], *unet_widths]
        for i, width in enumerate(self.outputs):
            first = conv(self.outputs[i - 1], width, stride=1 if i == len(unet_widths) else 2)
            layers = [first, nn.SiLU(), conv(width, width)] if i else [conv(wide[-1], width, 1)]
            self.add_module(f"blocks_{i}", nn.Sequential(*layers))
            self.add_module(f"block_{i}_out_proj", conv(width, width, 1))
        self.motion_modules = nn.ModuleList(
            AnimateDiffTransformer3D(
                motion[0],
                width // motion[0],
                width,
                norm_num_groups=motion[1],
                positional_embeddings="sinusoidal",
                num_positional_embeddings=32,
            )
            for width in (self.outputs if motion else [])
        )

    def forward(self, controls):
        """[B,F,H,W,9] -> residuals [B*F,C,h,w]"""
        frames, x = controls.shape[1], controls.flatten(0, 1).movedim(-1, 1)
        for layer in [self.backbone.conv_in, *self.backbone.blocks]:
            x = silu(layer(x))
        x = x * self.gate_module.gate_layer(x).sigmoid().repeat_interleave(x.shape[1] // 3, 1)
        residuals = []
        for i in range(len(self.outputs)):
            x = silu(getattr(self, f"blocks_{i}")(x))
            if self.motion_modules and frames > 1:
                x = self.motion_modules[i](x, num_frames=frames)
            residuals.append(getattr(self, f"block_{i}_out_proj")(x))
        return residuals


class Projector(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.identity, self.ff = nn.Linear(inputs, outputs), FeedForward(inputs, outputs, mult=2)
        self.post_norm, self.post_proj = nn.LayerNorm(outputs), nn.Linear(outputs, outputs)

    def forward(self, x):
        return self.post_proj(self.post_norm(self.identity(x) + self.ff(x)))


class Denoiser(nn.Module):
    """Joins two of diffusers' UNets with hooks."""

    def __init__(self, reference, main, guider, projector):
        super().__init__()
        self.unet_ref, self.unet_main, self.pose_guider, self.clip_projector = (
            reference,
            main,
            guider,
            projector,
        )
        self.tokens, self.residuals = {}, []
        for name, block in reference.named_modules():
            if name.endswith("transformer_blocks.0"):
                block.norm1.register_forward_hook(lambda _, __, x, name=name: self.tokens.update({name: x}))
                main.get_submodule(name).attn1.register_forward_pre_hook(self.reader(name), with_kwargs=True)
        main.conv_in.register_forward_hook(lambda _, __, x: x + self.residuals[0])
        for i, block in enumerate(main.down_blocks, 1):
            block.register_forward_hook(self.adder(i))

    def reader(self, name):
        def hook(_, inputs, options):
            if name in self.tokens:
                theirs = self.tokens[name].repeat_interleave(len(inputs[0]) // len(self.tokens[name]), 0)
                options["encoder_hidden_states"] = torch.cat([inputs[0], theirs], 1)
            return inputs, options

        return hook

    def adder(self, i):
        def hook(_, __, result):
            x = result[0] + self.residuals[i]
            return x, (*result[1][:-1], x)

        return hook

    def forward(self, noisy, timesteps, controls, features, reference=None, fixed=True, midup=False):
        context, self.tokens = self.clip_projector(features), {}
        if reference is not None:
            run_stills(self.unet_ref, reference, timesteps * (not fixed), context)
        self.tokens = {name: x for name, x in self.tokens.items() if not (midup and name.startswith("down"))}
        self.residuals = self.pose_guider(controls)
        run = run_motion if isinstance(self.unet_main, UNetMotionModel) else run_stills
        return run(self.unet_main, noisy, timesteps, context)

    def for_clips(self, frames):
        as_animatediff(self.unet_main, frames, pooled=True)
        as_animatediff(self.pose_guider, frames, pooled=False)

    def released_layout(self):
        return {f"module.{name}": tensor for name, tensor in original_layout(self).items()}

    def gradients(self):
        return {
            f"grad.{original_name(name)}": t.grad for name, t in self.named_parameters() if t.grad is not None
        }
