# AnimateDiff: motion LoRA
# Learns one kind of movement, such as a camera move, from a few dozen clips. Fits a 12 GB GPU.
# docs/animatediff.md says where to get the models.
version: 1
recipe: animatediff

model:
  path: hf://stable-diffusion-v1-5/stable-diffusion-v1-5
  motion_module: hf://guoyww/animatediff/mm_sd_v15_v2.ckpt
  lora_rank: 64

data:
  path:  # a folder of clips, with the caption of name.mp4 in name.txt, or a list of them
  width: 256
  height: 256
  frames: 16
  fps: 8  # as the previews play
  stride: 4  # for folders of frames, which have no times
  flip: false  # a mirrored pan is another movement

train:
  steps: 2000
  batch_size: 1
  activation_checkpointing: auto

optimizer:
  lr: 1.0e-4
  warmup_steps: 100

preview:
  every: 250
  prompts:
    - a red panda eating bamboo
    - waves breaking on a rocky shore at sunset

checkpoint:
  every: 500
