# 3DPCTN at a size that trains in minutes on a CPU. For the other variant, add --preset 3dpctn-mre.
benchmark: mesh-crops
preset: 3dpctn-sae
model:
  input_points: 512
  attention_width: 32
  feature_width: 192
  cmlp_widths: [32, 32, 32, 64, 64, 128]
  decoder_widths: [96, 48]
  refiner_widths: [96, 48]
  dropout: 0

scans: 32000
batch_size: 16
warmup_scans: 500
averaged_steps: 50
