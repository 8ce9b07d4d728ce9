from types import SimpleNamespace

import pytest
import torch
from mmengine.registry import OPTIMIZERS

import sheepmm.plugins  # noqa: F401
from sheepmm.engine.compiling import CompileHook


@pytest.mark.parametrize("compiler", ["/usr/bin/g++", None])
def test_only_training_is_compiled_and_only_with_a_compiler(monkeypatch, compiler):
    monkeypatch.setattr("shutil.which", lambda _: compiler)
    monkeypatch.setattr(torch, "compile", lambda forward, **_: lambda x: -forward(x))
    model, x = torch.nn.ModuleDict({"backbone": torch.nn.Linear(2, 2)}), torch.ones(2)
    plain, names = model.backbone(x), list(model.state_dict())
    CompileHook(["backbone"]).before_train(SimpleNamespace(model=model))
    assert torch.equal(model.backbone(x), -plain if compiler else plain)
    assert torch.equal(model.eval().backbone(x), plain) and list(model.state_dict()) == names


def test_muon_trains_a_convolution_and_its_bias():
    torch.manual_seed(0)
    layer, x = torch.nn.Conv2d(8, 8, 3), torch.randn(4, 8, 5, 5)
    optimiser, losses = OPTIMIZERS.build(dict(type="TimmMuon", params=layer.parameters(), lr=0.02)), []
    for _ in range(20):
        optimiser.zero_grad()
        losses.append((layer(x) - 1).square().mean())
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 2
