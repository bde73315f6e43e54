import ast
import copy
import re
from pathlib import Path

import turnproof
from turnproof.model.advice import Advice, advise, joined
from turnproof.model.conversation import CallError, Cause, Fault
from turnproof.model.errors import BadInput, Problem
from turnproof.net.secrets import Secrets

SOURCE = Path(turnproof.__file__).parent
COMMAND = re.compile(r"`turnproof |: turnproof [a-z]|(?<![\w<!-])--[a-z]{2}")
# No page shows what these say.
NOT_IN_A_BROWSER = (
    *("api/", "cli/", "emulator/", "library/", "pytest_plugin/", "server/listener.py", "identity/oidc.py"),
    *("formats/run_json.py", "workspace/operations/backup.py", "workspace/overwriting.py"),
    *("workspace/running/calibration.py", "workspace/setup/starter.py"),
)
SIGN_IN = advise("Sign in.", command="turnproof login ada", page="profiles")


def test_an_error_gives_a_terminal_the_command_and_keeps_the_advice_as_data():
    error = BadInput([Problem("a.csv", 2, joined("nobody is here.", SIGN_IN))])
    assert str(error) == "a.csv:2: nobody is here. Sign in (`turnproof login ada`)."
    assert error.advice == (Advice("Sign in.", "turnproof login ada", "profiles"),)


def test_advice_outlasts_wrapping_copying_and_storing():
    error = CallError(Cause.FATAL, copy.deepcopy(joined("bot:", CallError(Cause.FATAL, SIGN_IN))))
    stored = Fault.model_validate_json(error.fault.model_dump_json(exclude_defaults=True))
    assert list(stored.explanation.parts()) == ["bot: ", SIGN_IN.advice[0], ""]


def test_a_secret_is_masked_in_a_message_with_advice():
    masked = Secrets(["a-long-secret"]).scrub(joined("It said a-long-secret.", SIGN_IN))
    assert list(masked.parts()) == ["It said [secret]. ", SIGN_IN.advice[0], ""]


def test_a_fault_stored_without_advice_reads_as_it_was_written():
    stored = Fault.model_validate({"cause": "fatal", "message": "Choose a profile (--profile)."})
    assert list(stored.explanation.parts()) == ["Choose a profile (--profile)."]


def commands_in_text(source):
    """The strings that hold a command or an option, apart from docstrings and the `command` of advice."""
    nodes = list(ast.walk(ast.parse(source)))
    allowed = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "command":
            allowed.update(ast.walk(node))
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in allowed]
    # An option by itself names the place of a problem in what was typed on a command line.
    sentences = [text for text in strings if isinstance(text, str) and " " in text.strip()]
    return [text for text in sentences if COMMAND.search(text)]


def test_no_message_has_a_command_written_into_its_text():
    assert commands_in_text('raise Error(f"{name} is missing. Choose one (--agent).")')
    found = {}
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        if not name.startswith(NOT_IN_A_BROWSER) and (texts := commands_in_text(path.read_text("utf-8"))):
            found[name] = texts
    assert not found, f"Give these as advise(text, command=...), so that pages can leave them out: {found}"
