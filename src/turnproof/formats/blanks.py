"""Empty files to start a set from."""

import json
from collections.abc import Iterator

from turnproof.formats.writing import OWN_LAYOUT, check_layout, write_set
from turnproof.model.advice import advise, joined
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import TestSet

_YAML = """\
name: {name}
cases:
  # - ask: How many days of leave do I get?
  #   expected: Full-time staff get 25 days a year.
  #   checks: [meaning, {{contains: "25"}}]
  # - name: Reset a password
  #   turns:
  #     - ask: I forgot my password
  #       checks: [{{topic: Password reset}}]
  #     - press: Send me a link
  #       checks: [{{contains: link}}]
"""


def write_blank(
    name: str, ending: str, layout: str = OWN_LAYOUT, *, conversations: bool = False
) -> Iterator[bytes]:
    """A file with headers and no cases. Only Studio has a separate one for conversations."""
    check_layout(layout, ending)
    if layout != OWN_LAYOUT:
        from turnproof.formats.studio.templates import template

        return iter([template([], conversations=conversations)])
    if conversations:
        advice = advise("Choose its layout.", command="--layout studio")
        raise TurnproofError(joined("Only Studio has a template of its own for conversations.", advice))
    if ending.lower() in (".yaml", ".yml"):
        return iter([_YAML.format(name=json.dumps(name, ensure_ascii=False)).encode()])
    return write_set(TestSet(name=name), ending)
