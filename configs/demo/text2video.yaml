# Teaches a small text-to-video model a new kind of motion, in about two minutes on two CPU cores.
# The base model has only seen shapes slide sideways. These clips show them rise and fall.
version: 1
recipe: text2video

model:
  path: ../../resources/models/shapes
  dropout: 0

data:
  path: demo://rising-and-falling-shapes  # drawn into the cache folder as MP4 and text files
  width: 64
  height: 64
  frames: 8
  workers: 1

train:
  steps: 400
  batch_size: 4
  caption_dropout: 0.1

optimizer:
  lr: 1.0e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

preview:
  every: 80
  steps: 10
  guidance: 2
  batch_size: 4
  prompts:
    - a red circle rises
    - a green circle rises
    - a blue circle rises
    - a yellow circle rises
    - a red circle falls
    - a green circle falls
    - a blue circle falls
    - a yellow circle falls
    - a red square rises
    - a green square rises
    - a blue square rises
    - a yellow square rises
    - a red square falls
    - a green square falls
    - a blue square falls
    - a yellow square falls

checkpoint:
  every: 200
