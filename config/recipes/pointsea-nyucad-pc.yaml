# PointSea on NYUCAD-PC (section 4.7). The paper gives no sizes: these are ShapeNet-55's.
benchmark: nyucad-pc
preset: shapenet55
model:
  timm_backbone: resnet18.a1_in1k
  input_points: 4096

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
