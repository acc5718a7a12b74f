# The first stage of the demo's base model; resources/models/train-shapes runs both.
version: 1
recipe: autoencoder

model:
  path: ../../../resources/models/shapes/vae
  from_scratch: true

data:
  path: demo://sliding-shapes
  width: 64
  height: 64
  frames: 1
  workers: 1

train:
  steps: 3000
  batch_size: 8

optimizer:
  lr: 2.0e-3
  warmup_steps: 100
  schedule: cosine
  beta2: 0.99

preview:
  every: 500

checkpoint:
  every: 1000
