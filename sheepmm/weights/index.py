"""The configs and the model index that ship beside the weights."""

from pathlib import Path

from sheepmm.weights import shipped

_PACKAGE = Path(__file__).parents[1]
MIM_FOLDER = _PACKAGE / ".mim" if (_PACKAGE / ".mim").is_dir() else _PACKAGE.parent
"""Where configs/ and model-index.yml are: inside an installed package, or beside one that runs from its clone."""


def shipped_config(name: str) -> Path:
    """The config that trained a shipped model."""
    import yaml

    models = yaml.safe_load((MIM_FOLDER / "model-index.yml").read_bytes())["Models"]
    return next(MIM_FOLDER / model["Config"] for model in models if model["Name"] == name)


def config_if_shipped(checkpoint: Path) -> Path | None:
    """A shipped checkpoint's config, which may be run. Any other checkpoint's config is only ever read as data."""
    return shipped_config(checkpoint.stem) if checkpoint in shipped(".pth").values() else None
