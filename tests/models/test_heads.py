import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.registry import TASK_UTILS
from mmengine.structures import InstanceData

from sheepmm.errors import SheepError
from sheepmm.models.face_batch import FaceBatch
from sheepmm.models.heads.retina_face_head import RetinaFaceHead
from sheepmm.models.heads.soft_label_assigner import BatchSoftLabelAssigner
from sheepmm.models.heads.soft_label_face_head import SoftLabelFaceHead

BOX = [20.0, 24.0, 52.0, 60.0]
PROFILE = [[44.0, 34.0, 2], [0, 0, 0], [30.0, 54.0, 2]]
NO_POINTS = [[0.0, 0.0, 0]] * 3


@pytest.fixture(params=[RetinaFaceHead, SoftLabelFaceHead])
def head(request):
    torch.manual_seed(0)
    return request.param(16)


def maps(photos=1):
    return [torch.randn(photos, 16, 96 // stride, 128 // stride, requires_grad=True) for stride in (8, 16, 32)]


def photo(boxes=(), points=(), ignored=(), label=0, species=-1):
    return FaceBatch(
        torch.tensor(boxes).view(-1, 4),
        torch.full((len(boxes),), label),
        torch.tensor(points).view(-1, 3, 3),
        torch.tensor(ignored).view(-1, 4),
        torch.full((len(boxes),), species),
        torch.full((len(ignored),), species),
    )


@pytest.mark.parametrize(
    "rows",
    [
        [photo(), photo()],
        [photo([BOX], [NO_POINTS]), photo()],
        [photo([[5.0, 5, 5, 5], BOX], [PROFILE, PROFILE]), photo([[5.0, 5, 9, 5]], [PROFILE])],
        [photo([[500.0, 500, 520, 520]], [NO_POINTS]), photo(ignored=[BOX])],
        [photo([BOX], [PROFILE], label=1), photo()],
    ],
    ids=["no faces", "no points", "no area", "outside", "other species"],
)
def test_awkward_labels_give_finite_gradients_for_every_parameter(head, rows):
    sum(head.loss(maps(2), FaceBatch.of_rows(rows)).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in head.parameters())


def test_a_face_without_points_teaches_neither_points_nor_visibility(head):
    losses = head.loss(maps(), FaceBatch.of_rows([photo([BOX], [NO_POINTS])]))
    assert losses["loss_points"] == losses["loss_visibility"] == 0 < losses["loss_bbox"]


def test_ignore_regions_teach_nothing(head):
    feats = maps()
    sum(head.loss(feats, FaceBatch.of_rows([photo(ignored=[[0.0, 0, 64, 96]])])).values()).backward()
    left, right = (torch.cat([x.grad.chunk(2, dim=3)[side].flatten() for x in feats]) for side in (0, 1))
    assert right.any() and not left.any()


def test_the_paper_head_keeps_seven_hard_negatives_a_positive():
    logits, positive = torch.arange(100.0).view(1, 100, 1), torch.arange(100)[None] < 2
    kept = RetinaFaceHead(16)._sample(logits, positive, torch.ones_like(positive))
    assert kept[0].nonzero()[:, 0].tolist() == [0, 1, *range(86, 100)]


def test_it_learns_a_profile_and_reports_it_in_the_photos_own_pixels(head):
    feats, truth = [x.detach() for x in maps()], FaceBatch.of_rows([photo([BOX], [PROFILE])])
    optimiser = torch.optim.Adam([*head.parameters(), *(x.requires_grad_() for x in feats)], 0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 120)
    for _ in range(120):
        optimiser.zero_grad()
        sum(head.loss(feats, truth).values()).backward()
        optimiser.step()
        schedule.step()
    sample = DetDataSample(metainfo=dict(ori_shape=(384, 256), scale_factor=(0.5, 0.25)))
    (found,) = head.predict(feats, [sample], rescale=True)
    stretch = torch.tensor([2.0, 4.0])
    assert (found.scores > 0.5).sum() == 1
    torch.testing.assert_close(found.bboxes[0], torch.tensor(BOX) * stretch.repeat(2), atol=3, rtol=0)
    torch.testing.assert_close(found.keypoints[0, ::2], torch.tensor(PROFILE)[::2, :2] * stretch, atol=3, rtol=0)
    assert (found.keypoint_scores[0] > 0.5).tolist() == [True, False, True]


def test_labels_with_other_points_are_refused():
    with pytest.raises(SheepError, match="num_points=3"):
        RetinaFaceHead(16, num_points=5).loss(maps(), FaceBatch.of_rows([photo([BOX], [PROFILE])]))


@pytest.mark.parametrize("seed", range(5))
def test_batched_assignment_equals_mmdets(seed):
    torch.manual_seed(seed)
    anchors, strides = RetinaFaceHead(16)._anchors(maps())
    centres = (anchors[:, :2] + anchors[:, 2:]) / 2
    reach = torch.rand(3, len(anchors), 4) * 30 + 2
    boxes, logits = centres.repeat(1, 2) + reach * torch.tensor([-1, -1, 1, 1]), torch.randn(3, len(anchors), 1)
    corners = [torch.rand(count, 2) * 60 for count in (4, 0, 2)]
    faces = [torch.cat([corner, corner + 12 + 40 * torch.rand_like(corner)], 1) for corner in corners]
    truth = FaceBatch.of_rows([photo(face.tolist(), [NO_POINTS] * len(face)) for face in faces])
    matches, _ = BatchSoftLabelAssigner().assign(logits, boxes, centres, strides, truth)
    priors = torch.cat([centres, strides[:, None].repeat(1, 2)], 1)
    for index, face in enumerate(faces):
        expected = TASK_UTILS.build(dict(type="DynamicSoftLabelAssigner", _scope_="mmdet")).assign(
            InstanceData(bboxes=boxes[index], scores=logits[index], priors=priors),
            InstanceData(bboxes=face, labels=torch.zeros(len(face), dtype=torch.long)),
        )
        assert matches[index].tolist() == (expected.gt_inds - 1).tolist()


@pytest.mark.parametrize("other_score", [0, 0.45])
def test_other_species_learn_their_own_score(other_score):
    torch.manual_seed(0)
    head, feats = RetinaFaceHead(16, train_cfg=dict(other_score=other_score)), maps()
    optimiser = torch.optim.Adam([*head.parameters(), *feats], 0.03)
    for _ in range(100):
        optimiser.zero_grad()
        head.loss(feats, FaceBatch.of_rows([photo([BOX], [PROFILE], label=1)]))["loss_cls"].backward()
        optimiser.step()
    assert head(feats)[..., 0].max().sigmoid().item() == pytest.approx(other_score, abs=0.05)


@pytest.mark.parametrize(("species", "name", "scores_high"), [(0, "sheep", True), (1, "goat", True), (2, None, False)])
def test_a_face_that_it_knows_learns_its_species_from_a_photo_without_boxes(species, name, scores_high):
    torch.manual_seed(0)
    head, feats = SoftLabelFaceHead(16, species=True), maps()
    optimiser = torch.optim.Adam([*head.parameters(), *feats], 0.03)
    for row in [photo([BOX], [PROFILE])] * 60 + [photo(ignored=[[0.0, 0, 128, 96]], species=species)] * 30:
        optimiser.zero_grad()
        sum(head.loss(feats, FaceBatch.of_rows([row])).values()).backward()
        optimiser.step()
    best = head.eval().faces(feats)[0][:1]
    assert (best.scores > 0.6).any() == scores_high
    assert not scores_high or best.species_names == [name]


def test_a_labelled_face_of_no_stated_species_is_not_another_animals():
    head = SoftLabelFaceHead(16, species=True)
    head.loss(maps(), FaceBatch.of_rows([photo([BOX], [PROFILE])]))["loss_species"].backward()
    sheep, goat, other = sum(layer.bias.grad.view(-1, 3).sum(0) for layer in head.species_layers)
    assert sheep < 0 < other and goat < 0


def test_calibration_shifts_scores_only_outside_training():
    head, feats = RetinaFaceHead(16, species=True, test_cfg=dict(score_shift=0.5, other_shift=-2)), maps()
    shifts = head.eval()(feats) - head.train()(feats)
    torch.testing.assert_close(shifts, torch.tensor([0.5, *[0] * 15, -2]).expand_as(shifts))


def test_calibration_scales_a_boxs_height_alone():
    head, feats = RetinaFaceHead(16).eval(), maps()
    sides = []
    for scale in (None, 0.9):
        head.test_cfg["height_scale"] = scale
        boxes = head._candidates(head(feats)[0], head._anchors(feats)[0]).boxes
        sides.append(boxes[:, 2:] - boxes[:, :2])
    assert sides[1] == pytest.approx(sides[0] * (1, 0.9), rel=1e-4)


def test_plain_suppression_moves_no_box():
    torch.manual_seed(0)
    head, feats = RetinaFaceHead(16, test_cfg=dict(score_shift=6)).eval(), maps()
    raw_boxes = {tuple(box) for box in head._candidates(head(feats)[0], head._anchors(feats)[0]).boxes.tolist()}
    averaged = head.faces(feats)[0]
    head.test_cfg["average_boxes"] = False
    plain = head.faces(feats)[0]
    assert plain.scores.tolist() == averaged.scores.tolist()
    assert set(map(tuple, plain.boxes.tolist())) <= raw_boxes
    assert not set(map(tuple, averaged.boxes.tolist())) <= raw_boxes


def test_a_checkpoint_with_species_fits_a_head_without():
    with_species, without, feats = RetinaFaceHead(16, species=True), RetinaFaceHead(16), maps()
    assert not without.load_state_dict(with_species.state_dict(), strict=False).missing_keys
    torch.testing.assert_close(without(feats), with_species(feats)[..., :-3])
