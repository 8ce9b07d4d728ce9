# The sixth and last stage of the shipped `fast` model. Most crops are of `train`, whose boxes are tighter than those of
# `accurate`. tools/train_shipped.sh makes the mean of weights that it starts from, and the one that is shipped.
_base_ = ["fast_features.py"]

model = dict(test_cfg=dict(score_shift=0.35, other_shift=-0.5))  # so that 0.5 suits web and farm photos alike
train_dataloader = dict(
    dataset=dict(
        other_share=0.2,
        close_up_share=0.02,
        more=[
            dict(dataset=_base_.labelled.sheep, share=0.05),
            dict(dataset=_base_.labelled.goat, share=0.14),
            dict(dataset=_base_.labelled.goat_thumbnails, share=0.04, crop=_base_.thumbnail_crop),
            dict(dataset=_base_.folders.others, share=0.08, crop=dict(photo_sides=(180, 480))),
        ],
        crop=dict(degrees=15),
        crowd=0.1,
    )
)
train_cfg = dict(max_iters=1300, val_interval=1300)
optim_wrapper = dict(optimizer=dict(lr=3e-4))
