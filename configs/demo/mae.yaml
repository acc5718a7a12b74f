# Masked ripples
# Teaches a tiny video transformer to fill in hidden patches, in about two minutes on two CPU cores.
# Previews show a held-out clip, what the model sees of it, and its reconstruction.
version: 1
recipe: mae

model:
  patch: 4
  tubelet: 4
  width: 64
  depth: 2
  heads: 4
  decoder_width: 64
  decoder_depth: 2
  decoder_heads: 4

data:
  path: demo://ripples  # drawn into the cache folder as MP4 files
  width: 32
  height: 32
  frames: 8
  stride: 1
  flip: true
  workers: 1

train:
  steps: 1000
  batch_size: 16
  mask_ratio: 0.5  # of only 64 patches in a frame

optimizer:
  lr: 3.0e-3
  warmup_steps: 60

validation:
  clips: 32
  every: 100

preview:
  every: 200
  batch_size: 4

checkpoint:
  every: 500
