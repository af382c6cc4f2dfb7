# PointSea on the budget of small-3dpctn.yaml. It too predicts only the missing part.
benchmark: mesh-crops
preset: default
model:
  missing_part: true
  seed_points: 64
  upsampling: [2, 2]

scans: 32000
batch_size: 16
warmup_scans: 500
averaged_steps: 50
