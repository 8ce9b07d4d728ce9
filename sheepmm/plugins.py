"""Registers every part. A config says `custom_imports = dict(imports=["sheepmm.plugins"])`."""

from sheepmm import datasets, evaluation, models  # noqa: F401
from sheepmm.engine import (  # noqa: F401
    checkpoint_hooks,
    compat_apis,
    compiling,
    cuda_graphs,
    distributed,
    label_fit,
    optimizers,
    precision,
    progress_bar,
    resuming,
    summary,
    whitening,
)
