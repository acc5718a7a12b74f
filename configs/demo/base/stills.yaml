# The third stage: an image model in Stable Diffusion's layout, for the demos that add motion modules to one.
# It starts from the image layers of the second stage, and sees single frames.
version: 1
recipe: animatediff

model:
  path: ../../../resources/models/still-shapes
  unet: ../../../resources/models/shapes/unet
  train: image

data:
  path: demo://sliding-shapes
  width: 64
  height: 64
  frames: 1
  workers: 1

train:
  steps: 1500
  batch_size: 16

optimizer:
  lr: 5.0e-4
  warmup_steps: 50
  schedule: cosine
  beta2: 0.99

cache:
  variants: 2

preview:
  every: 500
  steps: 10
  guidance: 1.5
  batch_size: 8
  prompts:
    - a red circle slides left
    - a green circle slides right
    - a blue circle slides left
    - a yellow circle slides right
    - a red square slides right
    - a green square slides left
    - a blue square slides right
    - a yellow square slides left

checkpoint:
  every: 500
