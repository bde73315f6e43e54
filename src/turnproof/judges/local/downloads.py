"""Where the local models come from and where they are kept."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import platformdirs

from turnproof.model.advice import advise, joined
from turnproof.model.errors import TurnproofError

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
_GRAPH_VERSION = 1  # raise it when a conversion changes what it writes
OFFLINE_HELP = advise(
    "On a machine with no internet, set TURNPROOF_MODELS to a folder of models from another one.",
    command="turnproof models FOLDER",
)


@dataclass(frozen=True)
class HubModel:
    """A model on the Hugging Face Hub, at a pinned revision."""

    name: str
    repository: str
    revision: str
    megabytes: int

    @property
    def folder_name(self) -> str:
        return f"{self.name}-{self.revision[:7]}-v{_GRAPH_VERSION}"

    @property
    def draft_name(self) -> str:
        return f"{self.folder_name}.partial"


ENTAILMENT = HubModel(
    "entailment",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    574,
)
EMBEDDING = HubModel(
    "embedding",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    480,
)


def named_folder() -> Path | None:
    """The folder of models that TURNPROOF_MODELS names."""
    named = os.environ.get("TURNPROOF_MODELS")
    return Path(named).expanduser() if named else None


def cache_folder() -> Path:
    """Where downloaded models are kept."""
    return platformdirs.user_cache_path("turnproof", appauthor=False) / "models"


def is_downloaded(model: HubModel) -> bool:
    """Whether the user's cache has it."""
    return is_complete(cache_folder() / model.folder_name)


def locate(model: HubModel, folder: Path | None) -> Path:
    """The model's files: in the given folder, which is only read, or else in the user's cache."""
    if folder is None:
        return install(model, cache_folder(), partial(_download, model))
    if not is_complete(folder / model.folder_name):
        raise TurnproofError(joined(f"{folder}: the models folder has no {model.folder_name}.", OFFLINE_HELP))
    return folder / model.folder_name


def write_models_folder(folder: Path) -> None:
    """Fill a folder with every model, ready to be copied to a machine with no internet."""
    for model in (EMBEDDING, ENTAILMENT):
        install(model, folder, partial(copy_model, locate(model, None)))


def is_complete(files: Path) -> bool:
    """Whether a folder holds a model."""
    return (files / GRAPH).is_file() and (files / TOKENIZER).is_file()


def install(model: HubModel, parent: Path, write: Callable[[Path], None]) -> Path:
    """Have `write` fill a draft folder, which takes its real name only once it is whole."""
    files = parent / model.folder_name
    if is_complete(files):
        return files
    from filelock import FileLock

    draft = parent / model.draft_name
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with FileLock(parent / f"{model.folder_name}.lock"):
            if not is_complete(files):
                draft.mkdir(exist_ok=True)
                write(draft)
                shutil.rmtree(files, ignore_errors=True)
                draft.rename(files)
    except OSError as error:
        raise TurnproofError(
            f"{parent}: cannot write the {model.name} model ({error}). "
            "Make sure that the folder is writable, and that its disk is not full."
        ) from error
    return files


def copy_model(source: Path, draft: Path) -> None:
    """Copy a model's files."""
    for file in source.iterdir():
        shutil.copyfile(file, draft / file.name)


@contextmanager
def downloading(model: HubModel, draft: Path) -> Iterator[None]:
    """Explains a failure to download."""
    try:
        yield
    except Exception as error:  # the hub's library lets its HTTP client's many errors through
        cause = str(error).partition("\n")[0]
        message = (
            f"Cannot download {model.repository} ({cause}). Check the connection to the Hugging Face Hub "
            f"(HTTPS_PROXY names a proxy, HF_ENDPOINT a mirror) and the free space in {draft.parent}."
        )
        raise TurnproofError(joined(message, OFFLINE_HELP)) from error


def _download(model: HubModel, draft: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
    from huggingface_hub import hf_hub_download

    from turnproof.judges.local.graphs import convert

    published = draft / "published"
    print(f"Downloading the {model.name} model ({model.megabytes} MB, once only).", file=sys.stderr)
    with downloading(model, draft):
        for name in ("config.json", TOKENIZER, "model.safetensors"):
            hf_hub_download(model.repository, name, revision=model.revision, local_dir=published, token=False)
    convert(published, draft / GRAPH)
    shutil.copyfile(published / TOKENIZER, draft / TOKENIZER)
    shutil.rmtree(published)
