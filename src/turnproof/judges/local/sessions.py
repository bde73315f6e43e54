"""Opening a model's graphs, in the same way for the small models and the built-in judge."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from turnproof.model.errors import TurnproofError


def open_graph(path: Path, *, keeps_memory: bool = True) -> Any:
    """An onnxruntime session for a graph. By default it keeps its working memory between calls."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Leave the cores to the conversations whose latency is being recorded.
    options.intra_op_num_threads = min(4, os.cpu_count() or 1)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = keeps_memory
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


@contextmanager
def loading(files: Path) -> Iterator[None]:
    """Explains a failure to load the model in a folder."""
    try:
        yield
    except Exception as error:  # neither onnxruntime nor tokenizers has an error class of its own to catch
        raise TurnproofError(
            f"{files}: the model cannot be loaded ({error}). Delete that folder and fetch it again."
        ) from error


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which the tokenizer refuses."""
    return text.encode("utf-8", "replace").decode("utf-8")
