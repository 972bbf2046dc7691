"""The walker: environment, GAT, policies, readout, gradient estimators and path search."""
