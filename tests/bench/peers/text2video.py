"""diffusers' 3-D UNet, all of which trains, on latents of 16×16×16."""

import torch
from diffusers import DDIMScheduler, UNet3DConditionModel

from peers import base, diffusion

LATENTS = (16, 16, 16, 4)


def make_scheduler() -> DDIMScheduler:
    return DDIMScheduler(**diffusion.BETAS, beta_schedule="scaled_linear", clip_sample=False)


class Peer(diffusion.CachedPeer):
    exact_settings = {"model.dropout": 0}
    dropout = 0.1

    @classmethod
    def prepare(cls, folder):
        unet = UNet3DConditionModel(
            block_out_channels=(64, 128, 256),
            down_block_types=("CrossAttnDownBlock3D", "CrossAttnDownBlock3D", "DownBlock3D"),
            up_block_types=("UpBlock3D", "CrossAttnUpBlock3D", "CrossAttnUpBlock3D"),
            layers_per_block=1,
            attention_head_dim=32,
            cross_attention_dim=diffusion.TEXT[1],
        )
        return {
            "recipe": "text2video",
            "model.dropout": cls.dropout,
            **diffusion.write_pipeline(folder, base.randomised(unet), make_scheduler()),
            **base.write_encoded_clip(folder, LATENTS, diffusion.TEXT),
        }

    def __init__(self, folder, setup):
        super().__init__(folder, setup)
        unet = UNet3DConditionModel.from_pretrained(folder / "model/unet").train()
        for name, layer in unet.named_modules():
            if isinstance(layer, torch.nn.Dropout) and ("resnets" in name or "temp_convs" in name):
                layer.p = 0 if setup.exact else self.dropout
        self.unet = self.placed(unet)
        self.update = base.Update(self.unet)

    def denoise(self, noisy, timesteps, text):
        return self.unet(noisy, timesteps, text).sample
