# 3DPCTN on ShapeNet-Part. For the other variant, add --preset 3dpctn-mre.
# The paper names no optimiser or schedule, so these are our choice.
benchmark: shapenet-part
preset: 3dpctn-sae

batch_size: 32
warmup_scans: 0
optimiser: adam
learning_rate: 0.001
weight_decay: 0
epochs: 200
decay_epochs: 20
decay_factor: 0.7
gradient_limit: 0
averaged_steps: 1
bfloat16: false
