# AnimateDiff: fine-tune the image model
# Trains Stable Diffusion itself on pictures, or on single frames of clips. Fits a 24 GB GPU.
# docs/animatediff.md says where to get the models.
version: 1
recipe: animatediff

model:
  path: hf://stable-diffusion-v1-5/stable-diffusion-v1-5
  train: image

data:
  path:  # a folder of pictures or clips, with the caption of name.jpg in name.txt, or a list of them
  width: 512
  height: 512
  frames: 1

train:
  steps: 5000
  batch_size: 8
  activation_checkpointing: auto

optimizer:
  lr: 1.0e-5
  warmup_steps: 100

preview:
  every: 500
  prompts:
    - a red panda eating bamboo
    - waves breaking on a rocky shore at sunset

checkpoint:
  every: 1000
  keep: 3
