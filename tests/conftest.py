import logging
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def two_processes():
    """The start of a torchrun command whose processes meet on the loopback address."""
    options = (
        "--nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    )
    return [sys.executable, "-m", "torch.distributed.run", *options.split()]


@pytest.fixture(autouse=True)
def fresh_loggers():
    """A command's log handler would outlive the captured stream that it writes to."""
    yield
    for package in ("vqa", "scene_graph", "reasoning"):
        logging.getLogger(package).handlers.clear()
