# RealisDance: stage 1
# Trains both UNets, the pose guider and the projector on single frames of your dancers. Fits a 40 GB GPU.
# The published run had 8 GPUs. docs/pose.md describes the data, and how to go on to stage 2.
version: 1
recipe: pose

model:
  path: hf://SG161222/Realistic_Vision_V5.1_noVAE  # as in the release; any Stable Diffusion 1.5 will do
  image_encoder: hf://facebook/dinov2-large
  stage: 1

data:
  path:  # a folder that holds video and dwpose, and perhaps hamer and smpl
  width: 576
  height: 768
  frames: 1

train:
  steps: 200000
  batch_size: 5
  activation_checkpointing: auto
  reference_dropout: 0.05  # the release has none, and so never trains what its guidance steers away from

optimizer:
  lr: 1.0e-5
  warmup_steps: 5000

preview:
  every: 2000
  frames: 4

checkpoint:
  every: 10000
  keep: 3
