# The third stage of the shipped `retina_ghost` model.
# Start it from the second: --cfg-options load_from=work_dirs/retina_ghost_finish
_base_ = ["_base_/retina_ghost_model.py", "_base_/barn_recipe.py"]

model = dict(
    backbone=dict(frozen_stages=2),
    bbox_head=dict(
        type="SoftLabelFaceHead", species=True, losses=dict(loss_points=dict(type="L1Loss", loss_weight=8.0))
    ),
    train_cfg=dict(other_score=1),
    test_cfg=dict(score_shift=0.3, other_shift=-1.5),  # so that 0.5 suits web and farm photos alike
)
train_dataloader = dict(batch_size=12)
test_pipeline = [dict(type="LoadFaces", labels=False), dict(type="FitImage", size=448, step=96), dict(type="PackFaces")]
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
train_cfg = dict(max_iters=2200, val_interval=2200)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
auto_scale_lr = dict(base_batch_size=12)
