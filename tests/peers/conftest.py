from tests.peers.fixtures import chromium, llama_server, node, postgres, sdk_bot  # noqa: F401
