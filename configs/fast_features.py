# The fifth stage of the shipped `fast` model, which learns DINOv2's features of all the photos.
# Start it from the mean of the three before: --cfg-options load_from=work_dirs/fast_mean.pth
_base_ = ["_base_/fast_model.py", "_base_/distil_recipe.py"]

model = dict(_base_.taught, backbone=dict(frozen_stages=1))
test_pipeline = [dict(type="LoadFaces", labels=False), dict(type="FitImage", size=480, step=96), dict(type="PackFaces")]
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
train_cfg = dict(max_iters=13000, val_interval=13000)
custom_hooks = [*_base_.custom_hooks, dict(type="CompileHook")]
