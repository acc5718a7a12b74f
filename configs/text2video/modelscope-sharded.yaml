# ModelScope: several GPUs
# The full fine-tune, with weights and optimizer state divided among the GPUs. Fits 2 × 24 GB GPUs.
# docs/text2video.md says where to get the model.
version: 1
recipe: text2video

model:
  path: hf://ali-vilab/text-to-video-ms-1.7b

data:
  path:  # a folder of clips, with the caption of name.mp4 in name.txt
  width: 256
  height: 256
  frames: 16
  fps: 8  # as the previews play
  stride: 3  # for folders of frames, which have no times

train:
  steps: 2000
  batch_size: 1
  caption_dropout: 0.1
  activation_checkpointing: auto

optimizer:
  lr: 1.0e-5
  warmup_steps: 100
  schedule: cosine

preview:
  every: 200
  prompts:
    - a red panda eating bamboo
    - waves breaking on a rocky shore at sunset

parallel:
  strategy: full

checkpoint:
  every: 1000  # 17 GB each
