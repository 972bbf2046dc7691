"""The walker: environment, GAT, policies, readout, gradient estimators and path search."""

import warnings

# PyG calls this as it is imported, which its users can do nothing about.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
