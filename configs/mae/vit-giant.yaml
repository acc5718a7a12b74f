# VideoMAE, ViT-g
# Pre-trains a billion parameters on several machines, each with its own share of the clips. Fits 8 × 80 GB GPUs.
version: 1
recipe: mae

model:
  size: giant

data:
  path:  # on each machine's own disk
  per_machine: true
  epoch_clips: 160000

train:
  steps: 20 epochs
  batch_size: 60
  activation_checkpointing: auto

optimizer:
  lr: 2.0e-3
  warmup_steps: 5 epochs
  final_ratio: 0.0005
  beta2: 0.98
  clip_norm: 0.05

preview:
  every: 1 epoch

checkpoint:
  every: 1 epoch
