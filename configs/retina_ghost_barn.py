# The fourth and last stage of the shipped `retina_ghost` model, whose weights are a mean of this and the third.
# Start it from the third: --cfg-options load_from=work_dirs/retina_ghost_yards
_base_ = ["_base_/retina_ghost_model.py", "_base_/distil_recipe.py"]

model = dict(
    _base_.taught,
    backbone=dict(frozen_stages=2),
    # So that 0.5 suits web and farm photos alike. `accurate` taught boxes that are a little tall.
    test_cfg=dict(score_shift=0.35, other_shift=-1.8, height_scale=0.97),
)
train_dataloader = dict(batch_size=12)
test_pipeline = [dict(type="LoadFaces", labels=False), dict(type="FitImage", size=448, step=96), dict(type="PackFaces")]
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
train_cfg = dict(max_iters=4500, val_interval=4500)
auto_scale_lr = dict(base_batch_size=12)
