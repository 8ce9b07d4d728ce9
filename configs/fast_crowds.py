# The third stage of the shipped `fast` model: more crowds, smaller faces and more thumbnails than fast_yards.py.
# Start it from the second: --cfg-options load_from=work_dirs/fast_finish
_base_ = ["fast_yards.py"]

train_dataloader = dict(
    dataset=dict(
        other_share=0.17,
        more=[
            dict(dataset=_base_.labelled.sheep, share=0.17),
            dict(dataset=_base_.labelled.goat, share=0.23),
            dict(dataset=_base_.labelled.sheep_thumbnails, share=0.15, crop=_base_.thumbnail_crop),
            dict(dataset=_base_.labelled.goat_thumbnails, share=0.13, crop=_base_.thumbnail_crop),
            dict(dataset=_base_.folders.others, share=0.12, crop=dict(photo_sides=(180, 480))),
        ],
        crop=dict(face_sides=(14, 200), on_face=0.92, degrees=25),
        mosaic=0.75,
        crowd=0.4,
    )
)
train_cfg = dict(max_iters=4500, val_interval=4500)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3))
param_scheduler = [  # the learning rate stays high, for the last stage to lower
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", T_max=12000, eta_min_ratio=0.01, by_epoch=False),
]
