# Autoencoder: fine-tune
# Adapts a model's KL autoencoder to the look of your frames. Fits a 12 GB GPU.
# The latents change too, so a denoiser must then be trained on the new ones.
version: 1
recipe: autoencoder

model:
  path: hf://stable-diffusion-v1-5/stable-diffusion-v1-5/vae  # or the vae folder of another model

data:
  path:  # a folder of clips or pictures
  width: 256
  height: 256
  frames: 1

train:
  steps: 5000
  batch_size: 4
  activation_checkpointing: auto

optimizer:
  lr: 1.0e-5
  warmup_steps: 100
  schedule: cosine

preview:
  every: 500

checkpoint:
  every: 1000
