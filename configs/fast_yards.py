# The fourth stage of the shipped `fast` model.
# Start it from the third: --cfg-options load_from=work_dirs/fast_crowds
_base_ = ["_base_/fast_model.py", "_base_/barn_recipe.py"]

model = dict(
    backbone=dict(frozen_stages=1),
    bbox_head=dict(species=True, losses=dict(loss_points=dict(type="L1Loss", loss_weight=8.0))),
    train_cfg=dict(other_score=1),
    test_cfg=dict(score_shift=0.2, other_shift=-1),  # so that 0.5 suits web and farm photos alike
)
test_pipeline = [dict(type="LoadFaces", labels=False), dict(type="FitImage", size=480, step=96), dict(type="PackFaces")]
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
train_cfg = dict(max_iters=8000, val_interval=8000)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
