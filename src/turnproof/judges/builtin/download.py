"""Fetching the built-in judge's model, which is large: room is checked first, and a broken download resumes.

The hub's `hf_hub_download` starts again from nothing in each process, so each file is appended to here, and
is then checked against its digest.
"""

import hashlib
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from turnproof.judges.local import downloads
from turnproof.judges.local.downloads import TOKENIZER, HubModel
from turnproof.model.advice import advise, joined
from turnproof.model.errors import TurnproofError


@dataclass(frozen=True)
class PublishedFile:
    """One of the files on the hub."""

    name: str
    size: int
    sha256: str


JUDGE = HubModel(
    "judge", "ibm-granite/granite-3.3-2b-instruct", "707f574c62054322f6b5b04b6d075f0a8f05e0f0", 5071
)
JUDGE_NAME = f"{JUDGE.repository.partition('/')[2]} (local)"
FILES = (
    PublishedFile("config.json", 787, "9202d328d8368958aab7dad89a8e6aa35c250b3a2eedd2d8850ee0bcceca65f6"),
    PublishedFile(TOKENIZER, 3_476_578, "91168e938f05796aa6dcca7e485e4b30ab52785320c7a6391ecef86e6c84681e"),
    PublishedFile(
        "model-00001-of-00002.safetensors",
        4_999_999_840,
        "12880d33c0ad4726af5cf8c07406905f9b496253c58ee46f52be8bde8ccf2254",
    ),
    PublishedFile(
        "model-00002-of-00002.safetensors",
        67_121_712,
        "a8757c5bf7627933e7fddbd9bab0533491b4dc0962820e0617f356ca1a379ffa",
    ),
)
_PUBLISHED = "published"
_CONVERTED_SHARE = 0.55  # of the published weights' size
_MEMORY_SHARE = 1.15  # of the converted model's size, with room for the texts that it reads
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def locate_judge(folder: Path | None) -> Path:
    """The model's files: in the given folder, or else in the user's cache, to which they are downloaded."""
    if folder is None:
        return downloads.install(JUDGE, downloads.cache_folder(), _download)
    if not has_judge_model(folder):
        advice = advise("Add it on a machine with internet.", command="turnproof models --judge FOLDER")
        raise TurnproofError(joined(f"{folder}: the models folder has no {JUDGE.folder_name}.", advice))
    return folder / JUDGE.folder_name


def has_judge_model(folder: Path | None) -> bool:
    """Whether the folder, or else the user's cache, has the model."""
    return downloads.is_complete((folder or downloads.cache_folder()) / JUDGE.folder_name)


def copy_judge(folder: Path) -> None:
    """Adds the model to a folder for a machine with no internet."""
    downloads.install(JUDGE, folder, partial(downloads.copy_model, locate_judge(None)))


def share_downloaded() -> float:
    """How much of an unfinished download is in the user's cache, whichever process is fetching it."""
    return _bytes_in(downloads.cache_folder() / JUDGE.draft_name / _PUBLISHED) / _published_bytes()


def require_room_to_download() -> None:
    """Refuses a download that would not fit the disk, or a model that would not fit the memory."""
    cache = downloads.cache_folder()
    free = shutil.disk_usage(next(place for place in (cache, *cache.parents) if place.exists())).free
    needed = _published_bytes() * (1 + _CONVERTED_SHARE - share_downloaded())
    if free < needed:
        raise TurnproofError(
            f"{cache}: the built-in judge needs {_gigabytes(needed)} of disk while it is set up, and "
            f"{_gigabytes(free)} is free. Free some space, or use a remote judge."
        )
    _require_memory(_published_bytes() * _CONVERTED_SHARE)


def require_room_to_load(files: Path) -> None:
    """Refuses a model that would not fit the memory."""
    _require_memory(_bytes_in(files))


def _require_memory(model_bytes: float) -> None:
    import psutil

    free, needed = psutil.virtual_memory().available, model_bytes * _MEMORY_SHARE
    # psutil sees the host's memory, of which a container may be allowed far less.
    with suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_MEMORY.read_text(encoding="ascii")))
    if free < needed:
        raise TurnproofError(
            f"The built-in judge needs {_gigabytes(needed)} of memory, and {_gigabytes(free)} is free. "
            "Close other programs, or use a remote judge."
        )


def _download(draft: Path) -> None:
    from turnproof.judges.builtin.conversion import convert

    require_room_to_download()
    published = draft / _PUBLISHED
    published.mkdir(exist_ok=True)
    share = share_downloaded()
    resumed = f", from {share:.0%}" if share else ""
    _tell(f"Downloading the built-in judge ({_gigabytes(_published_bytes())}, once only){resumed}.")
    for file in FILES:
        with downloads.downloading(JUDGE, draft):
            _fetch(file, published / file.name)
    _tell("Converting it for this machine. That takes about a minute.")
    convert(published, draft)
    shutil.copyfile(published / TOKENIZER, draft / TOKENIZER)
    shutil.rmtree(published)


def _fetch(file: PublishedFile, path: Path) -> None:
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get

    url = hf_hub_url(JUDGE.repository, file.name, revision=JUDGE.revision)
    with path.open("ab") as target:
        if target.tell() < file.size:
            http_get(
                url, target, resume_size=target.tell(), expected_size=file.size, displayed_filename=file.name
            )
    with path.open("rb") as whole:
        digest = hashlib.file_digest(whole, "sha256").hexdigest()
    if digest != file.sha256:
        path.unlink()
        raise ValueError(f"{file.name} arrived damaged, and will be fetched again next time")


def _published_bytes() -> int:
    return sum(file.size for file in FILES)


def _bytes_in(folder: Path) -> int:
    try:
        return sum(file.stat().st_size for file in folder.iterdir())
    except FileNotFoundError:
        return 0


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
