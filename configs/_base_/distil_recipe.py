# The last stages of the shipped small models: the barn recipe, with DINOv2's features of every photo to learn as well.
# The first pass keeps those in work_dirs/tokens (0.7 GB).
_base_ = ["barn_recipe.py"]

labelled, thumbnail_crop = _base_.labelled, _base_.thumbnail_crop
taught = dict(
    distiller=dict(type="FeatureDistiller", in_channels=640, hidden_channels=192, teacher_channels=96, loss_weight=3.0),
    bbox_head=dict(
        type="SoftLabelFaceHead", species=True, losses=dict(loss_points=dict(type="L1Loss", loss_weight=8.0))
    ),
    train_cfg=dict(other_score=1),
)
train_dataloader = dict(
    dataset=dict(
        other_share=0.15,
        more=[
            dict(dataset=labelled.sheep, share=0.11),
            dict(dataset=labelled.goat, share=0.25),
            dict(dataset=labelled.sheep_thumbnails, share=0.09, crop=thumbnail_crop),
            dict(dataset=labelled.goat_thumbnails, share=0.11, crop=thumbnail_crop),
            dict(dataset=labelled.cattle, share=0.04),
            dict(dataset=_base_.folders.others, share=0.1, crop=dict(photo_sides=(180, 480))),
        ],
        crop=dict(degrees=25),
        mosaic=0.7,
        pipeline=[dict(type="RandomFeatureless", prob=0.015), *_base_.train_dataloader.dataset.pipeline],
        tokens=dict(
            backbone=dict(type="FrozenDINOv2", blocks=[11]),
            data_preprocessor=dict(
                type="FaceDataPreprocessor",
                mean=[123.675, 116.28, 103.53],
                std=[58.395, 57.12, 57.375],
                bgr_to_rgb=True,
                pad_size_divisor=16,
            ),
            folder="work_dirs/tokens",
        ),
    )
)
optim_wrapper = dict(optimizer=dict(_delete_=True, type="TimmMuon", lr=1.2e-3, weight_decay=0.05, nesterov=True))
del labelled, thumbnail_crop
