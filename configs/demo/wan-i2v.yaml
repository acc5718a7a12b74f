# From a picture to a fall
# Teaches a small image-to-video Wan a new motion with a LoRA, in a few minutes on two CPU cores.
# The base model has only seen shapes slide sideways. Their colour and place come from the start picture.
version: 1
recipe: flow

model:
  path: ../../resources/models/small-wan-i2v
  text_tokens: 12
  lora_rank: 16

data:
  path: demo://dropping-shapes  # drawn into the cache folder as MP4 and text files
  width: 32
  height: 32
  frames: 13
  fps: 0  # every frame
  workers: 1

train:
  steps: 900
  batch_size: 8
  caption_dropout: 0

diffusion:
  shift: 1

optimizer:
  lr: 2.0e-3  # a model this small takes a far higher rate than a published one
  warmup_steps: 20
  schedule: cosine
  beta2: 0.99

preview:
  every: 300
  fps: 8
  steps: 16
  guidance: 2
  shift: 3
  negative_prompt: ""  # the published one is Chinese
  batch_size: 16
  prompts:
    - a circle drops
    - a circle drops
    - a circle drops
    - a circle drops
    - a circle drops
    - a circle drops
    - a circle drops
    - a circle drops
    - a square drops
    - a square drops
    - a square drops
    - a square drops
    - a square drops
    - a square drops
    - a square drops
    - a square drops
  images:  # one for each prompt
    - ../../resources/models/small-wan-i2v/examples/00.png
    - ../../resources/models/small-wan-i2v/examples/01.png
    - ../../resources/models/small-wan-i2v/examples/02.png
    - ../../resources/models/small-wan-i2v/examples/03.png
    - ../../resources/models/small-wan-i2v/examples/04.png
    - ../../resources/models/small-wan-i2v/examples/05.png
    - ../../resources/models/small-wan-i2v/examples/06.png
    - ../../resources/models/small-wan-i2v/examples/07.png
    - ../../resources/models/small-wan-i2v/examples/08.png
    - ../../resources/models/small-wan-i2v/examples/09.png
    - ../../resources/models/small-wan-i2v/examples/10.png
    - ../../resources/models/small-wan-i2v/examples/11.png
    - ../../resources/models/small-wan-i2v/examples/12.png
    - ../../resources/models/small-wan-i2v/examples/13.png
    - ../../resources/models/small-wan-i2v/examples/14.png
    - ../../resources/models/small-wan-i2v/examples/15.png

checkpoint:
  every: 300
