"""The walker: environment, GAT, policy, readout, gradient estimators and path search."""

import warnings

with warnings.catch_warnings():
    # PyG's import calls a deprecated torch function, which users can do nothing about.
    warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
    import torch_geometric  # noqa: F401
