"""From a command line to a config. No torch here: a mistake is reported before that slow import."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sheepmm.errors import SheepError, describe
from sheepmm.training.tracebacks import came_through_users_module
from sheepmm.weights import find_checkpoint
from sheepmm.weights.index import MIM_FOLDER

if TYPE_CHECKING:
    from mmengine import Config

CONFIGS = MIM_FOLDER / "configs"


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("config", type=Path, help="config file")
    parser.add_argument("--work-dir", help="folder for logs and checkpoints (default: work_dirs/<config name>)")
    add_cfg_options(parser)
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local-rank", "--local_rank", type=int, help=argparse.SUPPRESS)  # torch's launcher adds it
    return parser


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override config values"
    )


def find_config(path: Path) -> Path:
    """The file or else, as with mim, the shipped config whose path ends that way: fast_cpu.py, configs/demo.py."""
    if path.is_file():
        return path
    for shipped in CONFIGS.rglob("*.py"):
        if shipped.parts[-len(path.parts) :] == path.parts:
            return shipped
    raise SheepError(f"{path}: no such config file.")


def read_config(path: Path, changes: Sequence[str] = (), needs: str = "model") -> "Config":
    """The config with the KEY=VALUE `changes`. Its `custom_imports` are left for later."""
    from mmengine import Config

    with _blaming(path):
        cfg = Config.fromfile(find_config(path), import_custom_modules=False)
    change_config(cfg, changes)
    if needs not in cfg:
        raise SheepError(f"{path}: this config defines no {needs}.")
    return cfg


def change_config(cfg: "Config", changes: Sequence[str]) -> None:
    """Apply the KEY=VALUE words of --cfg-options."""
    from mmengine import DictAction

    if malformed := [option for option in changes if "=" not in option]:
        raise SheepError(f"--cfg-options takes KEY=VALUE, not {malformed[0]!r}.")
    parsed = argparse.Namespace()
    with _blaming("--cfg-options"):
        DictAction([], "options")(None, parsed, changes)
        cfg.merge_from_dict(parsed.options)


@contextmanager
def _blaming(source: Path | str) -> Iterator[None]:
    """A config is the user's own Python, and may raise anything. Only a module that it calls keeps its traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, SheepError) or came_through_users_module(error):
            raise
        raise SheepError(f"{source}: {type(error).__name__}: {' '.join(str(error).split())}") from error


def import_custom_modules(cfg: "Config") -> None:
    """Import the modules that register a config's own classes."""
    from mmengine.utils import import_modules_from_strings

    if not cfg.get("custom_imports"):
        return
    try:
        import_modules_from_strings(**cfg.custom_imports)
    except ImportError as error:
        cause = error.__context__ or error  # mmengine's own error says only which import failed
        if came_through_users_module(cause):
            raise
        raise SheepError(f"the config's custom_imports: {describe(cause) or cause}") from error


def read_run(
    path: Path, changes: Sequence[str] = (), work_dir: str | Path | None = None, launcher: str = "none"
) -> "Config":
    """A config that is ready to train or test. Its work dir is by default `work_dirs/<config name>`."""
    cfg = read_config(path, changes)
    cfg.launcher = launcher
    cfg.work_dir = str(work_dir or cfg.get("work_dir") or Path("work_dirs", path.stem))
    return cfg


def locate(checkpoint: str) -> str:
    """The file behind a name or a folder. Addresses such as `https://` and `torchvision://` are mmengine's to fetch."""
    return checkpoint if "://" in checkpoint else str(find_checkpoint(checkpoint))


def _datasets(settings: object) -> Iterator[dict]:
    """Every dataset that names files, however deep its wrappers put it."""
    if isinstance(settings, dict):
        if "data_root" in settings or "ann_file" in settings:
            yield settings
        settings = list(settings.values())
    if isinstance(settings, list):
        for inner in settings:
            yield from _datasets(inner)


def require_data(cfg: "Config", *loaders: str) -> None:
    for dataset in _datasets([cfg.get(loader) for loader in loaders]):
        path = Path(dataset.get("data_root") or "", dataset.get("ann_file") or "")
        if not path.exists():
            advice = (
                "SHEEPMM_IDENTITIES to a folder with a subfolder of photos for each animal (see docs/identify.md)"
                if dataset.get("type") == "IdentityDataset"
                else "SHEEPMM_DATA to a folder with train.json, train/, val.json and val/ (see docs/train.md), "
                "or try configs/demo.py, which needs no data"
            )
            raise SheepError(f"No data at {path}. Set {advice}.")
