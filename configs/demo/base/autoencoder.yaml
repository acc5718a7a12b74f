# The first stage of the demo's base model; resources/models/train-shapes runs both.
version: 1
recipe: autoencoder

model:
  path: ../../../resources/models/shapes/vae
  from_scratch: true

data:
  path: demo://scattered-shapes
  width: 64
  height: 64
  frames: 1
  workers: 1

train:
  steps: 4000
  batch_size: 8
  kl_weight: 1.0e-5

optimizer:
  lr: 2.0e-3
  warmup_steps: 100
  schedule: cosine
  beta2: 0.99

preview:
  every: 500

checkpoint:
  every: 1000
