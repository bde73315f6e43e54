from types import SimpleNamespace

import pytest

from tests.judges.builtin.tiny_model import tiny_hub
from turnproof.judges.builtin import download
from turnproof.judges.builtin.language_model import ChatPrompt, LanguageModel
from turnproof.model.errors import TurnproofError


@pytest.fixture
def hub(published, tmp_path, monkeypatch):
    with tiny_hub(published, tmp_path, monkeypatch) as hub:
        yield hub


def begin_with(cache, content):
    weights = cache / download.JUDGE.draft_name / "published" / "model.safetensors"
    weights.parent.mkdir(parents=True)
    weights.write_bytes(content)


def test_a_broken_download_resumes_where_it_stopped(hub, published, tmp_path, capsys):
    whole = (published / "model.safetensors").read_bytes()
    begin_with(tmp_path, whole[: len(whole) // 2])
    files = download.locate_judge(None)
    assert ("model.safetensors", f"bytes={len(whole) // 2}-") in hub.requests
    assert "from 50%" in capsys.readouterr().err
    assert LanguageModel(files).odds(ChatPrompt("", "Hello"), ["Y"]) == [1]
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_damaged_download_is_refused_and_fetched_again(hub, tmp_path):
    begin_with(tmp_path, b"not the weights")
    with pytest.raises(TurnproofError, match="arrived damaged"):
        download.locate_judge(None)
    assert not download.has_judge_model(None)
    download.locate_judge(None)
    assert download.has_judge_model(None)


@pytest.mark.parametrize(
    ("gauge", "words"), [("shutil.disk_usage", "of disk"), ("psutil.virtual_memory", "of memory")]
)
def test_a_machine_without_room_is_told_before_anything_is_fetched(hub, monkeypatch, gauge, words):
    monkeypatch.setattr(gauge, lambda *_: SimpleNamespace(free=1000, available=1000))
    with pytest.raises(TurnproofError, match=words):
        download.locate_judge(None)
    assert not hub.requests


def test_it_is_copied_to_a_folder_for_another_machine(hub, tmp_path):
    download.copy_judge(tmp_path / "stick")
    assert LanguageModel(download.locate_judge(tmp_path / "stick")).odds(ChatPrompt("", "Hello"), ["Y"]) == [
        1
    ]
