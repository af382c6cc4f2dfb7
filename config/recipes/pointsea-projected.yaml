# PointSea on Projected-ShapeNet (section 4.4). The paper gives no sizes: these are ShapeNet-55's.
benchmark: projected
preset: shapenet55
model:
  timm_backbone: resnet18.a1_in1k
  view_distance: 0.7

batch_size: 16
warmup_scans: 4800
optimiser: adam
learning_rate: 0.0001
weight_decay: 0
epochs: 400
decay_epochs: 40
decay_factor: 0.7
gradient_limit: 0
averaged_steps: 1
bfloat16: false
