# AnimateDiff: a new motion module
# Trains motion modules from the start, which takes a large set of clips and several GPUs. Fits a 24 GB GPU.
# docs/animatediff.md says where to get the models.
version: 1
recipe: animatediff

model:
  path: hf://stable-diffusion-v1-5/stable-diffusion-v1-5
  variant: v3
  domain_adapter:  # optional: what the domain adapter preset made of the same clips

data:
  path:  # a folder of clips, with the caption of name.mp4 in name.txt, or a list of them
  width: 256
  height: 256
  frames: 16
  fps: 8  # as the previews play
  stride: 4  # for folders of frames, which have no times

train:
  steps: 100000
  batch_size: 4
  activation_checkpointing: auto

cache:
  mode: off  # a large set is seen too few times for it to pay

optimizer:
  lr: 1.0e-4
  warmup_steps: 100

preview:
  every: 2500
  prompts:
    - a red panda eating bamboo
    - waves breaking on a rocky shore at sunset

checkpoint:
  every: 2500
  keep: 3
