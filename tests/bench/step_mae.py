"""A step of VideoMAE's ViT-B on 16 frames of 224 by 224, with transformers and its quickest options."""

import torch
from transformers import VideoMAEConfig, VideoMAEForPreTraining

CELLS, VISIBLE, TIMES = 196, 19, 8


def make_step(batch):
    model = VideoMAEForPreTraining(VideoMAEConfig(use_mean_pooling=False, attn_implementation="sdpa")).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1.5e-4, (0.9, 0.95), weight_decay=0.05, fused=True)
    pixels = torch.randn(batch, 16, 3, 224, 224)

    def step():
        hidden = (torch.rand(batch, CELLS).argsort() >= VISIBLE).repeat(1, TIMES)
        model(pixels, bool_masked_pos=hidden).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step
