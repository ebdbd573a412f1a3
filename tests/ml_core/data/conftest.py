import pytest

from ml_core.data.layout import Data
from ml_core.data.paths import Folder
from ml_core.data.sources import Sources


@pytest.fixture
def gather(tmp_path_factory, tmp_path):
    """A snapshot of files in `tmp_path`. Further keywords are keys of [data]."""

    def run(items, *, fence=None, files=(), **keys):
        out, data = tmp_path_factory.mktemp("out"), Data(items=items, **keys)
        return Sources.gather(out, origin=Folder(tmp_path, fence), items=data, files=files)

    return run
