# Made up for the tests, with the keys of AnimateDiff's trainer.
image_finetune: false
pretrained_model_path: base-model
trainable_modules: [motion_modules.]
max_train_steps: -1
max_train_epoch: 3
lr_warmup_steps: 100
scale_lr: true
ema_decay: 0.99
train_data: {csv_path: lists/kites.csv, video_folder: kites, sample_size: [192, 320], sample_n_frames: 12}
validation_data:
  prompts: [a kite in the wind, "rain, seen from a porch"]
noise_scheduler_kwargs: {beta_start: 0.00085, beta_end: 0.012}
unet_additional_kwargs:
  use_motion_module: True
  motion_module_kwargs:
    num_transformer_block: 1
    temporal_position_encoding: true
