# AnimateDiff: domain adapter
# A LoRA that takes up your clips' look, so that motion modules need not. Fits an 8 GB GPU.
# docs/animatediff.md says where to get the models.
version: 1
recipe: animatediff

model:
  path: hf://stable-diffusion-v1-5/stable-diffusion-v1-5
  train: image
  lora_rank: 32

data:
  path:  # a folder of clips, with the caption of name.mp4 in name.txt, or a list of them
  width: 256
  height: 256
  frames: 1

train:
  steps: 5000
  batch_size: 8
  activation_checkpointing: auto

optimizer:
  lr: 1.0e-4
  warmup_steps: 100

preview:
  every: 500
  prompts:
    - a red panda eating bamboo
    - waves breaking on a rocky shore at sunset

checkpoint:
  every: 1000
