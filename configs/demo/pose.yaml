# Dancing stick figures
# Teaches a small image model to make the figure in a picture follow a pose, in about three minutes on two CPU cores.
# The base model has only seen circles and squares. Previews show dancers that it never trains on.
version: 1
recipe: pose

model:
  path: ../../resources/models/still-shapes
  image_encoder: ../../resources/models/small-dinov2
  random_encoder: true  # DINOv2's architecture, with weights that are drawn and not downloaded
  stage: 1
  guider_widths: [4, 8, 16, 32]

data:
  path: demo://dancers  # drawn into the cache folder, with skeletons, hands and bodies
  width: 96
  height: 96
  frames: 1
  stride: 2
  encoder_width: 28
  encoder_height: 28
  workers: 1

train:
  steps: 1000
  batch_size: 4

optimizer:
  lr: 2.0e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

diffusion:
  min_snr_gamma: 0  # pose and colours are learnt in heavy noise, which min-SNR counts for little

validation:
  path: demo://other-dancers
  every: 250

preview:
  every: 250
  clips: 8
  frames: 8
  steps: 6
  guidance: 1

checkpoint:
  every: 250
