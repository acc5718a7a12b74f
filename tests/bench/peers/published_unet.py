"""ModelScope's UNet, all of which trains, on 16 frames of 256 by 256."""

from pathlib import Path

import torch
from diffusers import UNet3DConditionModel
from diffusers.models.resnet import ResnetBlock2D, TemporalConvLayer
from diffusers.models.transformers.transformer_2d import Transformer2DModel
from diffusers.models.transformers.transformer_temporal import TransformerTemporalModel

from peers import base, diffusion, random_weights, text2video

TEXT = (77, 1024)


class ModelScope(text2video.Peer):
    regions = (ResnetBlock2D, TemporalConvLayer, Transformer2DModel, TransformerTemporalModel)
    sizes: dict[str, object] = {}  # diffusers' defaults are the published ones
    latents = (16, 32, 32, 4)

    @classmethod
    def prepare(cls, folder: Path, sparse: bool = False) -> dict[str, object]:
        pipeline = diffusion.write_pipeline(folder, None, text2video.make_scheduler(), text_width=TEXT[1])
        with torch.device("meta"):
            unet = UNet3DConditionModel(**cls.sizes)
        random_weights.write_model(folder / "model/unet", unet, sparse)
        return {
            "recipe": "text2video",
            "model.dropout": cls.dropout,
            **pipeline,
            **base.write_encoded_clip(folder, cls.latents, TEXT),
        }


class Small(ModelScope):
    sizes = {
        "block_out_channels": (64, 128),
        "down_block_types": ("CrossAttnDownBlock3D", "DownBlock3D"),
        "up_block_types": ("UpBlock3D", "CrossAttnUpBlock3D"),
        "layers_per_block": 1,
    }
    latents = (4, 8, 8, 4)
    dropout = 0  # which the sides draw differently
