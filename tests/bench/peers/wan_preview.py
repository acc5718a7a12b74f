"""diffusers' WanPipeline with a LoRA: guided steps and decoding, to frames in the host's memory."""

from pathlib import Path

import luma
import numpy as np
import torch
from diffusers import AutoencoderKLWan, FlowMatchEulerDiscreteScheduler, WanPipeline
from transformers import AutoTokenizer, UMT5EncoderModel

from peers import base, published_wan, wan
from peers.seed import preview_noise

# Long ones, since random weights attend to padding as much as to words, and guidance would then do little.
PROMPT, NEGATIVE_PROMPT = " ".join(50 * ["a red circle slides left"]), " ".join(20 * ["a blue square"])
STEPS, GUIDANCE, SHIFT = 8, 5, 5


class Wan1B(base.Peer):
    model: type[published_wan.Published] = published_wan.Wan1B33

    @classmethod
    def prepare(cls, folder: Path, sparse: bool = False) -> dict[str, object]:
        return {
            **cls.model.prepare(folder, sparse),
            **cls.model.clip_settings(),
            "optimizer.lr": 0,  # so that the steps before the pause leave the LoRA as it is
            "preview.prompts": [PROMPT],
            "preview.negative_prompt": NEGATIVE_PROMPT,
            "preview.sampler": "euler",
            "preview.steps": STEPS,
            "preview.guidance": GUIDANCE,
            "preview.shift": SHIFT,
        }

    def __init__(self, folder: Path, setup: base.Setup) -> None:
        """The prompts are encoded here, since the engine finds them in its cache."""
        super().__init__(setup)
        model = folder / "model"
        transformer = published_wan.load_transformer(model / "transformer", setup)
        self.pipeline = WanPipeline(
            AutoTokenizer.from_pretrained(model / "tokenizer"),
            UMT5EncoderModel.from_pretrained(model / "text_encoder"),
            AutoencoderKLWan.from_pretrained(model / "vae", torch_dtype=torch.float32),
            FlowMatchEulerDiscreteScheduler(shift=SHIFT),
            wan.with_saved_adapters(transformer, folder).eval(),
        )
        self.pipeline.set_progress_bar_config(disable=True)
        with torch.no_grad():
            texts = self.pipeline.encode_prompt(
                PROMPT, NEGATIVE_PROMPT, max_sequence_length=published_wan.TEXT[0]
            )
        self.texts = [text.to(self.device) for text in texts]
        self.pipeline.to(self.device)

    def step(self) -> dict[str, float]:
        video = self.pipeline(
            prompt_embeds=self.texts[0],
            negative_prompt_embeds=self.texts[1],
            latents=preview_noise(self.model.latent_shape()),
            num_frames=self.model.frames,
            height=self.model.height,
            width=self.model.width,
            num_inference_steps=STEPS,
            guidance_scale=GUIDANCE,
            output_type="pt",
        ).frames[0]
        self.frames = (255 * video).round().byte().movedim(1, -1).cpu()
        self.steps += 1
        return {}

    def output(self) -> np.ndarray | None:
        return luma.in_patches(luma.of_frames(self.frames.numpy())) if self.steps == 1 else None


class Small(Wan1B):
    model = published_wan.Small
