"""The third and last step of the shipped recogniser: the second step again, twice as long, with Muon."""

_base_ = ["sheepfacenet_rec_finish.py"]

train_cfg = dict(max_iters=1500, val_interval=1500)
optim_wrapper = dict(optimizer=dict(_delete_=True, type="TimmMuon", lr=2e-3, weight_decay=0.05, nesterov=True))
default_hooks = dict(logger=dict(interval=100))
