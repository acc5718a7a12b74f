# VideoMAE throughput
# Measures clips a second and model FLOP utilisation of ViT-B on synthetic clips, with no data needed. Fits a 12 GB GPU.
version: 1
recipe: mae

model:
  size: base

data:
  synthetic: true

train:
  steps: 50
  batch_size: 32  # raise it until memory is full

preview:
  every: 0
