"""One of Botium's convos as turns: `#me` is what the user does, and each `#bot` checks one message."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from turnproof.formats.other_tools.botium_config import BotiumConfig
from turnproof.formats.other_tools.building import DraftTurn
from turnproof.formats.tables.expectations import without_equal
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

_ONE_WORD_COMMANDS = frozenset(
    ("BUTTON", "BUTTONS", "CARDS", "ENTITIES", "FORM", "FORMS", "INCLUDE", "INTENT", "MEDIA", "PAUSE", "TEXT")
) | {"HASLINK", "WAITFORBOT"}
_TIMING_COMMANDS = ("PAUSE", "PAUSE_ASSERTER", "WAITFORBOT", "SKIP_BOT_UNCONSUMED")
# Botium's other commands, those of plug-ins, and by custom the lists of utterances, are all named like this.
_NAME = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++")
_POSSIBLE_NAME = re.compile(r"[A-Z][A-Z0-9]++|[^\W_]++_\w++")
_TEXT_ASSERTER = re.compile(r"TEXT(?:_(CONTAINS|WILDCARD|WILDCARDEXACT|REGEXP)_(ANY|ALL)|_(EQUALS))?(_IC)?")
_MODIFIERS = re.compile(r"(\?(?!\?))?(?:\?(?=\?))?(!(?!!))?(?:!(?=!))?(.*)", re.S)
_MEMORY_VARIABLE = re.compile(r"\$[A-Za-z]\w+")


@dataclass(slots=True)
class ConvoStep:
    """A section of a convo."""

    sender: str
    """`me`, `bot`, `begin`, `end` or `include`."""
    lines: list[str] = field(default_factory=list)


def split_step(
    step: ConvoStep, utterances: Mapping[str, list[str]], config: BotiumConfig
) -> tuple[str, list[str]]:
    """The text of a step, and its lines that are commands, such as `BUTTON yes`."""
    texts, commands = [], []
    for line in step.lines:
        word = line.lstrip("?!").split(" ")[0].strip()
        is_reference = line.lstrip("?!").strip() in utterances or (
            word == line.strip() and step.sender == "me"
        )
        if (
            word in _ONE_WORD_COMMANDS
            or word in config.plugins
            or (_NAME.fullmatch(word) and not is_reference)
        ):
            commands.append(line.strip())
        else:
            texts.append(line)
    return "\n".join(texts).strip(), commands


class ConvoReader:
    """Makes the turns of one convo, whose partial convos and user's utterances have been filled in."""

    def __init__(self, utterances: Mapping[str, list[str]], config: BotiumConfig, *, is_whole: bool) -> None:
        """`is_whole` says that all the project's lists of utterances are there."""
        self._utterances = utterances
        self._config = config
        self._is_whole = is_whole
        self.turns: list[DraftTurn] = []
        self.checks: list[CheckSpec] = list(map(_unknown_command, config.global_plugins))
        """The checks on the whole conversation."""
        self._position: int | None = 0
        """The message that the next `#bot` reads. None after an optional one, which may not have come."""

    def read(self, step: ConvoStep) -> None:
        """Takes the next step. Raises `ValueError` for one that the user cannot be made to do."""
        text, commands = split_step(step, self._utterances, self._config)
        commands = [command for command in commands if command.split(" ")[0] not in _TIMING_COMMANDS]
        if step.sender == "bot":
            self._read_bot(text, commands, is_bare=not any(map(str.strip, step.lines)))
            return
        if step.sender == "me":
            if not "".join(step.lines).strip():
                raise ValueError("an empty message cannot be sent. Give #me a text.")
            commands = self._read_user(text, commands)
        self.checks += map(_unknown_command, commands)

    def _read_user(self, text: str, commands: list[str]) -> list[str]:
        if _NAME.fullmatch(text):
            raise ValueError(
                f"{quote(text)} names utterances that are in another file. "
                "Import the whole folder, or a zip of it."
            )
        button = next((command for command in commands if command.startswith("BUTTON ")), None)
        if button and _arguments(button):
            action = {"press": _arguments(button)[:2][-1]}  # its title if that is given, else its payload
        elif text.startswith("{") and text.endswith("}"):
            raise ValueError("a message in the channel's own JSON cannot be sent. Give the step a text.")
        elif text:
            action = {"ask": text}
        elif commands:
            raise ValueError(f"{quote(commands[0], 60)} cannot be sent. Remove that step, or give it a text.")
        else:
            return []
        self.turns.append(DraftTurn(action))
        self._position = 0
        if _MEMORY_VARIABLE.search(text):
            self.checks.append(without_equal("Botium's scripting memory"))
        return [command for command in commands if command != button]

    def _read_bot(self, text: str, commands: list[str], *, is_bare: bool) -> None:
        if not self.turns:
            self.turns.append(DraftTurn({"event": {"name": "startConversation"}}))
        checks = self.turns[-1].checks
        are_optional = [_modifiers(line)[0] for line in (text, *commands) if line]
        if any(are_optional):
            if not all(are_optional):
                checks.append(without_equal("A step of Botium's that is only partly optional"))
            self._position = None
            return
        if text:
            checks += self._message_checks(text)
        for command in commands:
            checks += self._asserter_checks(command)
        if is_bare:
            checks.append({"not_empty": {"message": self._message}})
        if self._position is not None:
            self._position += 1

    def _message_checks(self, text: str) -> list[CheckSpec]:
        _, is_negated, wanted = _modifiers(text)
        alternatives = self._utterances.get(wanted)
        if is_negated and not (alternatives or self._is_whole) and _POSSIBLE_NAME.fullmatch(wanted):
            # No reply holds the name of a list, so a check that forbids it as a text would always pass.
            reason = f"{quote(wanted, 60)} may name utterances in another file. Import the whole folder."
            return [{"incomplete": reason}]
        mode = self._config.matching.lower()
        return self._text_checks(alternatives or [wanted], mode, is_negated=is_negated)

    @property
    def _message(self) -> int | str:
        return "any" if self._position is None else self._position

    def _asserter_checks(self, command: str) -> list[CheckSpec]:
        _, is_negated, rest = _modifiers(command)
        name, arguments = rest.split(" ")[0], _arguments(rest)
        if name == "INTENT" and len(arguments) == 1:
            return [{"topic": {"none" if is_negated else "all": arguments}}]
        found = _TEXT_ASSERTER.fullmatch(name)
        if not (found and arguments) or (is_negated and found[2] == "ALL" and len(arguments) > 1):
            return [_unknown_command(rest)]
        mode = (found[1] or found[3] or "include").lower().replace("contains", "include")
        mode += "ignorecase" if found[4] else ""
        groups = [[each] for each in arguments] if found[2] == "ALL" else [arguments]
        return [check for group in groups for check in self._text_checks(group, mode, is_negated=is_negated)]

    def _text_checks(self, alternatives: list[str], mode: str, *, is_negated: bool) -> list[CheckSpec]:
        """The check that the message matches one of some texts, or none of them."""
        if any(map(_MEMORY_VARIABLE.search, alternatives)):
            return [without_equal("Botium's scripting memory")]
        if any(text.startswith("{") and text.endswith("}") for text in alternatives):
            return [without_equal("Botium's comparison with the agent's raw JSON")]
        kind = mode.removesuffix("ignorecase").removesuffix("lowercase")
        if kind not in ("wildcard", "wildcardexact", "include", "equals", "regexp"):
            return [without_equal(f"Botium's matching mode {quote(mode, 60)}")]
        text = alternatives[0]
        if len(alternatives) > 1 or kind == "regexp" or (kind.startswith("wildcard") and "*" in text):
            name, text = "matches", "|".join(_pattern(each, kind) for each in alternatives)
        else:
            name = "equals" if kind in ("equals", "wildcardexact") else "contains"
        options = {"text": text, "message": self._message, "ignore_case": kind != mode}
        return [{f"not_{name}": options | {"match_case": kind == mode}} if is_negated else {name: options}]


def _modifiers(line: str) -> tuple[bool, bool, str]:
    """Whether a line is optional (`?`), whether it is negated (`!`), and its rest. Doubled, they are text."""
    found = _MODIFIERS.fullmatch(line)
    assert found
    return bool(found[1]), bool(found[2]), found[3].strip()


def _arguments(command: str) -> list[str]:
    parts = re.split(r"(?<!\\)\|", command.partition(" ")[2])
    return [part.strip().replace("\\|", "|") for part in parts if part.strip()]


def _pattern(text: str, kind: str) -> str:
    if kind == "regexp":
        return text
    pieces = text.split("*") if kind.startswith("wildcard") else [text]
    # Botium reads any run of spaces and line breaks as one space.
    pattern = r"[\s\S]*".join(r"\s+".join(map(re.escape, re.split(r"\s+", piece))) for piece in pieces)
    return f"^{pattern}$" if kind in ("equals", "wildcardexact") else pattern


def _unknown_command(command: str) -> CheckSpec:
    return without_equal(f"Botium's {quote(command.lstrip('?!').split(' ')[0], 60)}")
