# Four-step SANA-Video
# Distils the 2B model into a streaming generator, with one video a device. Fits 2 × 80 GB GPUs.
version: 1
recipe: distill

model:
  path: hf://Efficient-Large-Model/SANA-Video_2B_480p_diffusers
  generator: hf://Efficient-Large-Model/LongSANA_2B_480p_ode/checkpoints/LongSANA_2B_480p_ode.pt

data:
  path: prompts.txt

teacher:
  # The one that NVlabs/Sana distils with.
  negative_prompt: "A chaotic sequence with misshapen, deformed limbs in heavy motion blur, sudden disappearance, jump cuts, jerky movements, rapid shot changes, frames out of sync, inconsistent character shapes, temporal artifacts, jitter, and ghosting effects, creating a disorienting visual experience."

train:
  steps: 10000
  activation_checkpointing: auto
  frozen_precision: bf16

ema:
  decay: 0.99
  start: 200
  use: false

preview:
  every: 100
  prompts:
    - a dog runs along a beach at sunset

checkpoint:
  every: 100
  keep: 2

parallel:
  strategy: full
