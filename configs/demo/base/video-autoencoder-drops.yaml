# A copy of that autoencoder for the wan-i2v and wan-experts demos, which also learns shapes that drop.
version: 1
recipe: autoencoder

model:
  path: ../../../resources/models/small-wan-i2v/vae

data:
  path: demo://crossing-shapes
  width: 32
  height: 32
  frames: 13
  workers: 1

train:
  steps: 2000
  batch_size: 2
  kl_weight: 1.0e-5

optimizer:
  lr: 1.0e-3
  warmup_steps: 30
  schedule: cosine
  beta2: 0.99

preview:
  every: 1000

checkpoint:
  every: 1000
