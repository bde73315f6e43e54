"""Noticing that a judge read only a part of our prompt.

Ollama drops what does not fit its context window and answers as usual. The only sign is the count of tokens
that it reports, which is the count after the cut: the size of the window, or half of it plus two.
"""

import re

# Tokenizers split text at about these places before they merge letters, so a text has at least about one
# token for each piece. A run of letters is limited because Chinese and Japanese have no spaces.
_PIECE = re.compile(r"[\u3040-\u9fff]{1,3}|[^\W\d_]{1,16}|\d{1,3}|[^\w\s]{1,16}")
_FEWEST_TOKENS_A_PIECE = 0.8
_SMALLEST_WINDOW = 2048
_NEAR = 4

ADVICE = "Give the model a larger context window. For Ollama, set OLLAMA_CONTEXT_LENGTH and restart it."


def too_few_tokens(prompt: str, tokens: int) -> bool:
    """Whether a prompt this long cannot have been read in so few tokens. 0 means that none were reported."""
    pieces = len(_PIECE.findall(prompt))
    # A short prompt fits any window, so a low count there only means that the server leaves out its cache.
    return pieces > _SMALLEST_WINDOW and 0 < tokens < pieces * _FEWEST_TOKENS_A_PIECE


def fills_a_window(tokens: int) -> bool:
    """Whether the count is the size of a window, a power of two. That is a cut, or else a rare chance."""
    window = 1 << ((tokens + _NEAR).bit_length() - 1)
    return window >= _SMALLEST_WINDOW and abs(tokens - window) <= _NEAR
