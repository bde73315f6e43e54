"""A Granite model with random weights, small enough to convert and run in a moment."""

import hashlib
import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from turnproof.judges.builtin import download, judge
from turnproof.judges.builtin.conversion import convert
from turnproof.judges.builtin.download import JUDGE
from turnproof.judges.local import downloads

MARKS = ["<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>"]
CONFIG = {
    "hidden_size": 2048,  # as the real one's, which the probes read
    "head_dim": 32,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "attention_multiplier": 0.125,
    "embedding_multiplier": 0.5,
    "residual_multiplier": 0.22,
    "logits_scaling": 8.0,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e4,
    "eos_token_id": 0,
}
_SHAPES = {
    "self_attn.q_proj": (128, 2048),
    "self_attn.k_proj": (64, 2048),
    "self_attn.v_proj": (64, 2048),
    "self_attn.o_proj": (2048, 128),
    "mlp.gate_proj": (128, 2048),
    "mlp.up_proj": (128, 2048),
    "mlp.down_proj": (2048, 128),
}


def publish(folder):
    """Writes the files that the hub would have. A token is a byte."""
    tokens = MARKS + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(MARKS)
    chance = np.random.default_rng(0)
    weights = {
        "model.embed_tokens": chance.normal(0, 0.01, (len(tokens), 2048)),
        "model.norm": chance.uniform(0.5, 1.5, 2048),
    }
    for layer in range(CONFIG["num_hidden_layers"]):
        for name, shape in _SHAPES.items():
            weights[f"model.layers.{layer}.{name}"] = chance.normal(0, 1 / shape[1] ** 0.5, shape)
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"model.layers.{layer}.{name}"] = chance.uniform(0.5, 1.5, 2048)
    folder.mkdir(parents=True)
    save_file(
        {f"{name}.weight": value.astype("f4") for name, value in weights.items()},
        folder / "model.safetensors",
    )
    (folder / "config.json").write_text(json.dumps(CONFIG), encoding="utf-8")
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def install(published, models_folder):
    """Converts it into a folder of models, in the place of the built-in judge."""
    files = models_folder / JUDGE.folder_name
    files.mkdir(parents=True)
    convert(published, files)
    shutil.copy(published / "tokenizer.json", files)
    return models_folder


@contextmanager
def tiny_hub(published, cache, monkeypatch):
    """A hub that has this model as the built-in judge, and a cache that has only the small models."""
    hub = SimpleNamespace(requests=[], is_open=threading.Event())
    hub.is_open.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, wanted = self.path.rpartition("/")[2], self.headers["Range"]
            hub.requests.append((name, wanted))
            hub.is_open.wait()
            start = int(wanted.removeprefix("bytes=").partition("-")[0]) if wanted else 0
            content = (published / name).read_bytes()[start:]
            self.send_response(206 if wanted else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    files = [
        download.PublishedFile(file.name, file.stat().st_size, hashlib.sha256(file.read_bytes()).hexdigest())
        for file in published.iterdir()
    ]
    for model in (downloads.EMBEDDING, downloads.ENTAILMENT):
        (cache / model.folder_name).symlink_to(downloads.locate(model, None), target_is_directory=True)
    monkeypatch.delenv("TURNPROOF_MODELS", raising=False)
    monkeypatch.setattr(download, "FILES", files)
    monkeypatch.setattr(downloads, "cache_folder", lambda: cache)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", address)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield hub
        hub.is_open.set()
        server.shutdown()
    judge._language_model.cache_clear()
