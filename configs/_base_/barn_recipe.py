# The later stages of the shipped small models: they learn from what `accurate` labelled, partly in composed crowds.
# tools/train_shipped.sh writes those labels into work_dirs/model_labels.
_base_ = ["crop_recipe.py", "more_data.py"]

unlabelled = __import__("os").environ.get("SHEEPMM_UNLABELLED") or "data/unlabelled"
names = ["sheep", "goat", "sheep_thumbnails", "goat_thumbnails", "cattle", "dog"]
photos = {"train": _base_.data_root + "/train"} | {name: f"{unlabelled}/{name}" for name in names}
labelled = {
    name: dict(type="FaceDataset", ann_file=f"work_dirs/model_labels/{name}.json", data_prefix=dict(img=folder))
    for name, folder in photos.items()
}
thumbnail_crop = dict(face_sides=(14, 90), photo_sides=(120, 300), close_up=0)

train_dataloader = dict(
    num_workers=0,
    persistent_workers=False,
    dataset=dict(
        dataset=dict(labelled["train"], _delete_=True),
        other_species=_base_.cattle_horses,
        other_share=0.15,
        close_ups=_base_.close_ups,
        close_up_share=0.04,
        more=[
            dict(dataset=labelled["sheep"], share=0.12),
            dict(dataset=labelled["goat"], share=0.28),
            dict(dataset=labelled["sheep_thumbnails"], share=0.05, crop=thumbnail_crop),
            dict(dataset=labelled["goat_thumbnails"], share=0.06, crop=thumbnail_crop),
            dict(dataset=labelled["cattle"], share=0.07),
            dict(dataset=labelled["dog"], share=0.06, crop=dict(photo_sides=(180, 480))),
        ],
        crop=dict(face_sides=(18, 230), on_face=0.85, close_up=0.08, degrees=20, stretch=0.1),
        mosaic=0.65,
        crowd=0.25,
        pipeline=[
            dict(type="RandomEffect", effect="bars", prob=0.2),
            dict(type="RandomEffect", effect="blur", prob=0.12, longest=7),
            dict(type="RandomEffect", effect="colour_jitter", prob=0.8, strength=0.8),
            dict(type="RandomEffect", effect="gaussian_noise", prob=0.1),
        ],
    ),
)
custom_hooks = [dict(type="EMAHook", momentum=0.004, interval=4, update_buffers=True)]
del unlabelled, names, photos
