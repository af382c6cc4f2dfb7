# PointSea on ShapeNet-55 or 34 (section 4.1). The batch size and the warm-up are from the authors' code.
benchmark: shapenet55
preset: shapenet55
model:
  timm_backbone: resnet18.a1_in1k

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
