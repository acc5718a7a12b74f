# Made up for the tests, with the keys of Follow-Your-Canvas's trainer.
use_outpaint: true
use_fps_condition: true
use_ip_plus_cross_attention: true
ip_plus_condition: video
image_encoder_name: SAM
pretrained_model_path: base-model
motion_pretrained_model_path: /start.ckpt
load_ckpt_full: true
global_seed: -1
cfg_random_null_text_ratio: 0.15
lr_scheduler: cosine
lr_warmup_steps: 200
use_spatial_temporal_separate_lr: true
separate_lr_ratio: [3, 0]
trainable_modules: [_ip, image_proj_model, add_cond_embedding, conv_in]
noise_scheduler_kwargs: {prediction_type: v_prediction, rescale_betas_zero_snr: true}
train_data:
  csv_path: [lists/walks.csv]
  video_folder: [walks]
  dynamic_fps: true
  anchor_target_sampling:
    target_size: [256, 384]
    dynamic_anchor_size: true
    anchor_size: [700, 300, 900, 400]
    overlap_ratio: [0.2, 0.9, -0.05, 0.8]
unet_additional_kwargs:
  {
    use_outpaint: true, use_fps_condition: true, use_ip_plus_cross_attention: true, ip_plus_condition: video,
    num_tokens: 16, use_relative_postions: WithAdapter, use_adapter_temporal_projection: true,
    compress_video_features: true, use_motion_module: true, motion_module_mid_block: true,
    use_inflated_groupnorm: true,
    motion_module_kwargs:
      {num_transformer_block: 1, temporal_position_encoding: true, temporal_position_encoding_max_len: 32},
  }
