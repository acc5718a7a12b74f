# Beyond the frame
# Teaches a small image model to finish shapes that a video's edge cuts off, in a few minutes on two CPU cores.
# Previews show a clip that it never trains on, the part that it is given, and what it makes of that.
version: 1
recipe: outpaint

model:
  path: ../../resources/models/still-shapes
  positions: 8

anchor:
  encoder: ../../resources/models/small-sam
  random_encoder: true  # random features still tell colours and places apart, and need no download
  tokens: 4
  layers: 1
  head_size: 4

windows:
  min_anchor_width: 56
  max_anchor_width: 72
  min_anchor_height: 56
  max_anchor_height: 72
  min_overlap_x: 0.45
  max_overlap_x: 0.75
  min_overlap_y: 0.45
  max_overlap_y: 0.75

data:
  path: demo://circling-shapes  # drawn into the cache folder as MP4 and text files
  width: 64
  height: 64
  frames: 4
  workers: 1

train:
  steps: 800
  batch_size: 4

optimizer:
  lr: 1.5e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99
  train_only: []  # its image layers have only seen one shape at a time, so they train too
  lr_ratios: [conv_in = 4]

validation:
  clips: 8
  every: 100
  draws: 2

preview:
  every: 100
  clips: 8
  steps: 8
  guidance: 1
  batch_size: 8

sample:
  stride: 1
  tile_overlap: 0.5
  feather: 6

checkpoint:
  every: 400
