"""The frozen teachers that the distillers learn from."""

from typing import Any

from sheepmm.errors import SheepError


def timm_model(model_name: str, **settings: Any) -> Any:
    """`timm.create_model`, in eval mode. Only the configs with a teacher need timm."""
    try:
        import timm
    except ImportError:
        raise SheepError("This config learns from a timm model: run `pip install timm`.") from None
    return timm.create_model(model_name, **settings).eval()
