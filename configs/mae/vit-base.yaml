# VideoMAE, ViT-B
# Pre-trains on unlabelled clips as V-SWIFT does on Something-Something v2. Fits 8 × 80 GB GPUs.
version: 1
recipe: mae

model:
  size: base

data:
  path:  # a folder, or a list such as train.csv
  stride: 2

train:
  steps: 1200 epochs
  batch_size: 256  # with fewer GPUs or less memory, raise accumulate to keep 2,048 clips in a step
  activation_checkpointing: auto

optimizer:
  lr: 1.0e-3
  warmup_steps: 40 epochs
  final_ratio: 0.01

preview:
  every: 10 epochs

checkpoint:
  every: 10 epochs
