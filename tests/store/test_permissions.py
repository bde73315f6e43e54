"""A store on disk is its owner's alone."""

import os
import sys

import pytest

from turnproof.workspace.workspace import Workspace

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")


@pytest.fixture(autouse=True)
def _open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes(folder, pattern):
    return {path.name: path.stat().st_mode & 0o777 for path in folder.glob(pattern)}


def test_a_new_store_is_private_wherever_it_is(tmp_path):
    with Workspace.open(tmp_path, database_url=f"sqlite:///{tmp_path}/own.db"):
        assert modes(tmp_path, "own.db*") == dict.fromkeys(("own.db", "own.db-wal", "own.db-shm"), 0o600)


def test_a_store_that_others_could_read_becomes_private(tmp_path):
    data = tmp_path / ".turnproof"
    with Workspace.open(tmp_path):
        for path in (data, *data.iterdir()):
            path.chmod(0o755 if path.is_dir() else 0o644)
        with Workspace.open(tmp_path):
            assert modes(tmp_path, ".turnproof") == {".turnproof": 0o700}
            assert list(modes(data, "turnproof.db*").values()) == [0o600] * 3
