import subprocess
import sys

from sheepmm.cli import main
from sheepmm.formats import read_labels


def data(*arguments):
    return main(["data", *map(str, arguments)])


def test_from_video_to_a_training_set(shared, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert data("frames", shared / "data/videos/goat_closeup.mp4", "frames", "--every", 10) == 0
    assert data("clean", "frames", "kept") == 0
    assert data("label", "kept", "labels", "--backend", "onnxruntime") == 0
    assert data("check", "labels") == 0
    assert data("split", "labels", "barn") == 1
    assert "--by-time" in capsys.readouterr().err
    assert data("split", "labels", "barn", "--by-time") == 0
    assert data("augment", "barn", "more") == 0
    train = read_labels("barn/train.json").photos
    assert sum(len(photo.faces) > 0 for photo in train) >= len(train) / 2
    assert len(read_labels("more/train.json").photos) == 6 * len(train)


def test_convert_says_what_is_lost_and_check_fails_on_a_missing_photo(tmp_path, capsys):
    (tmp_path / "labelv2.txt").write_text("# a.jpg 64 48\n1 2 30 40 1\n")
    assert data("convert", tmp_path / "labelv2.txt", tmp_path / "out", "--to", "YOLO") == 0
    assert "not kept: ignore regions, which become background (1)" in capsys.readouterr().out
    assert data("check", tmp_path / "labelv2.txt", "--sheet", tmp_path / "sheet.jpg") == 1
    assert "a.jpg: the photo is missing" in capsys.readouterr().out


def test_training_reads_labels_without_the_video_xml_or_heif_packages():
    code = (
        "import sys; sys.modules.update(av=None, defusedxml=None, pillow_heif=None, torch=None); import sheepmm.formats"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
