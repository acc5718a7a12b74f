# RealisDance: stage 2
# Adds motion modules to the result of stage 1, and trains only those on clips. Fits a 32 GB GPU.
# From a run of stage 1, the Ship page starts this stage with that run's own settings.
version: 1
recipe: pose

model:
  path: hf://SG161222/Realistic_Vision_V5.1_noVAE  # the base model of stage 1
  image_encoder: hf://facebook/dinov2-large
  stage: 2
  checkpoint:  # an export of stage 1, or hf://theFoxofSky/RealisDance/stage_2_hamer_release.ckpt
  motion_module: hf://guoyww/animatediff/mm_sd_v15_v2.ckpt

data:
  path:  # a folder that holds video and dwpose, and perhaps hamer and smpl
  width: 576
  height: 768
  frames: 16
  stride: 4

train:
  steps: 100000
  batch_size: 1
  activation_checkpointing: auto
  reference_dropout: 0.05
  pose_shuffle: 0.05

optimizer:
  lr: 1.0e-5
  warmup_steps: 5000

preview:
  every: 2000
  clips: 2

checkpoint:
  every: 10000
  keep: 3
