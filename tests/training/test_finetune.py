import pytest

from sheepmm.faces import POINT_NAMES
from sheepmm.formats import Face, LabelledPhoto, Labels, read_labels
from sheepmm.training import launch
from sheepmm.training.finetune import finetune_config, may_be_mirrored
from sheepmm.training.own_species import are_sheep_or_goats


def labels_of(folder, side=100, **attributes):
    photo = LabelledPhoto("a.jpg", folder / "a.jpg", (960, 480), [Face((0, 0, side, side), attributes=attributes)])
    return Labels([photo], ("face",), POINT_NAMES)


@pytest.mark.parametrize(
    ("attributes", "kept"), [({}, False), ({"species": "cow"}, False), ({"species": "goat"}, True)]
)
def test_species_outputs_stay_only_for_sheep_and_goats_and_calibration_never(repo, tmp_path, attributes, kept):
    source = launch.read_config(repo / "configs/fast_barn.py", ["model.test_cfg.score_shift=1"])
    cfg = finetune_config(source, "fast", labels_of(tmp_path, **attributes), tmp_path, 100)
    assert cfg.model.bbox_head.species is kept and "score_shift" not in cfg.model.test_cfg
    assert cfg.test_pipeline == cfg.test_dataloader.dataset.pipeline == source.test_pipeline


@pytest.mark.parametrize("side", [40, 100, 400])
def test_crops_show_faces_at_the_size_that_the_model_will_see(repo, tmp_path, side):
    cfg = finetune_config(
        launch.read_config(repo / "configs/fast.py"), "fast", labels_of(tmp_path, side), tmp_path, 100
    )
    smallest, largest = cfg.train_dataloader.dataset.crop.face_sides
    assert smallest < side / 2 < largest <= 5 * smallest


@pytest.mark.parametrize("classes", [("face",), ("cow", "horse")])
def test_only_several_classes_weigh_the_class_loss_more(repo, tmp_path, classes):
    source, labels = launch.read_config(repo / "configs/fast_finish.py"), labels_of(tmp_path)
    labels.classes = classes
    losses = finetune_config(source, "fast", labels, tmp_path, 100).model.bbox_head.losses
    assert losses.loss_points == source.model.bbox_head.losses.loss_points
    assert ("loss_cls" in losses) == (len(classes) > 1)


def test_photos_are_not_mirrored_while_two_points_could_be_a_pair():
    assert may_be_mirrored(Labels(point_names=(*POINT_NAMES, "chin")))
    assert not may_be_mirrored(Labels(point_names=(*POINT_NAMES, "horn_a", "horn_b")))
    assert may_be_mirrored(Labels(point_names=(*POINT_NAMES, "horn_a", "horn_b"), mirror_pairs=[("horn_a", "horn_b")]))


@pytest.mark.parametrize(
    ("name", "expected"), [("faces/val", True), ("farm/goats", True), ("faces/cattle_horses", False)]
)
def test_sheep_and_goats_are_known_without_the_attribute(shared, name, expected):
    labels = read_labels(shared / f"data/{name}.json")
    for labelled in (*labels.photos, *labels.faces()):
        labelled.attributes.pop("species", None)
    assert are_sheep_or_goats(labels) is expected
