# ModelScope: full fine-tune on 24 GB
# Trains the whole UNet with 8-bit AdamW. Fits a 24 GB GPU.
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
  kind: adamw8bit

preview:
  every: 200
  prompts:
    - a red panda eating bamboo
    - waves breaking on a rocky shore at sunset

checkpoint:
  every: 1000  # 9 GB each
