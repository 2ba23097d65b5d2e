import os
from pathlib import Path

import pytest
from hypothesis import settings

# Keep the hub libraries from calling out; `datasets` reports even local loads.
os.environ.update(HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real benchmark files and recorded replies, which their licences keep out of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no folder of real data beside the checkout")
    return folder
