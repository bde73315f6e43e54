import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from turnproof.judges.local.downloads import EMBEDDING, GRAPH, TOKENIZER
from turnproof.judges.local.grader import LocalGrader, write_models_folder
from turnproof.model.errors import TurnproofError

SIMILARITY = (
    "from turnproof.judges.local.grader import *; print(LocalGrader().similarity('cat', 'gato').score)"
)
moves_the_cache = pytest.mark.skipif(
    sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux"
)


def start(code, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "TURNPROOF_MODELS"}
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env=environment | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


@contextmanager
def hub_of(folder):
    """A hub that serves a folder's files for any model and refuses others, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers))
            file = folder / self.path.rpartition("/")[2]
            if not file.is_file():
                return self.send_error(403)
            self.send_response(200)
            self.send_header("Content-Length", str(file.stat().st_size))
            self.send_header("ETag", f'"{file.stem}"')
            self.send_header("X-Repo-Commit", EMBEDDING.revision)
            self.end_headers()
            return self.wfile.write(file.read_bytes() if self.command == "GET" else b"")

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.fixture
def closed_hub(tmp_path):
    with hub_of(tmp_path / "nothing") as hub:
        yield hub


def publish_a_tiny_model(folder):
    """A BERT of one layer, to which "cat" and "gato" are one word."""
    size, layer, chance = 128, "encoder.layer.0", np.random.default_rng(0)
    tables = [f"embeddings.{kind}_embeddings" for kind in ("word", "position", "token_type")]
    dense = ["attention.self.query", "attention.self.key", "attention.self.value"]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    norms = ["embeddings.LayerNorm", f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    shapes = dict.fromkeys([*tables, *(f"{layer}.{name}" for name in dense)], (size, size))
    shapes |= dict.fromkeys(norms, size)
    weights = {f"{name}.weight": chance.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    weights |= {f"{name}.bias": np.zeros(size, "f4") for name in shapes}
    config = {"model_type": "bert", "hidden_size": size, "num_attention_heads": 2, "num_hidden_layers": 1}
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-12}), encoding="utf-8")
    Tokenizer(WordLevel({"?": 0}, unk_token="?")).save(str(folder / TOKENIZER))
    return folder


def test_importing_the_grader_loads_no_heavy_library():
    code = "import json, sys, turnproof.judges.local.grader; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(start(code).communicate()[0])
    assert {"numpy", "onnx", "onnxruntime", "tokenizers", "huggingface_hub"}.isdisjoint(loaded)


def test_a_written_folder_works_with_no_hub(grader, tmp_path, closed_hub):
    url, requests = closed_hub
    write_models_folder(tmp_path / "models")
    code = SIMILARITY.replace("similarity(", "meaning('', ")
    process = start(code, TURNPROOF_MODELS=tmp_path / "models", XDG_CACHE_HOME=tmp_path, HF_ENDPOINT=url)
    assert float(process.communicate()[0]) == grader.meaning("", "cat", "gato").score
    assert not requests


def test_a_folder_without_the_model_is_an_error(tmp_path):
    with pytest.raises(TurnproofError, match=f"has no {EMBEDDING.folder_name}.*TURNPROOF_MODELS"):
        LocalGrader(tmp_path).load("similarity")


def test_a_damaged_model_is_an_error(tmp_path):
    files = tmp_path / EMBEDDING.folder_name
    files.mkdir()
    for name in (GRAPH, TOKENIZER):
        (files / name).write_bytes(b"cut short")
    with pytest.raises(TurnproofError, match="Delete that folder"):
        LocalGrader(tmp_path).load("similarity")


@moves_the_cache
def test_a_refused_download_names_the_way_out_and_sends_no_token(tmp_path, closed_hub):
    url, requests = closed_hub
    _, errors = start(SIMILARITY, XDG_CACHE_HOME=tmp_path, HF_ENDPOINT=url, HF_TOKEN="private").communicate()
    assert "TurnproofError: Cannot download" in errors
    assert "TURNPROOF_MODELS" in errors
    assert requests
    assert all(EMBEDDING.revision in path and "Authorization" not in headers for path, headers in requests)


@moves_the_cache
def test_two_processes_share_one_download_after_an_interrupted_conversion(tmp_path):
    cache = tmp_path / "turnproof" / "models"
    draft = cache / f"{EMBEDDING.folder_name}.partial"
    draft.mkdir(parents=True)
    (draft / GRAPH).write_bytes(b"cut short")
    with hub_of(publish_a_tiny_model(tmp_path / "hub")) as (url, _):
        processes = [start(SIMILARITY, XDG_CACHE_HOME=tmp_path, HF_ENDPOINT=url) for _ in range(2)]
        outputs = [process.communicate() for process in processes]
    assert all(float(score) > 90 for score, _ in outputs)
    assert sum("Downloading" in errors for _, errors in outputs) == 1
    assert {path.name for path in cache.glob("*/*")} == {GRAPH, TOKENIZER}
