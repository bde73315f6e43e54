"""A folder of test sets as one set, so that it makes one run, one report and one baseline.

Each case is tagged with its file's path, and each set keeps its own checks, profile and gate. A file that
looks like a set and cannot be read stops the run: leaving it out could let a failure through.
"""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from pathlib import Path

from turnproof.checks.registry import effective_case
from turnproof.formats.files import decode_text, read_bytes
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import TurnproofError
from turnproof.model.gate_settings import GateSettings, tag_within
from turnproof.model.testset import TestSet
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.overwriting import is_report
from turnproof.workspace.running.expansion import with_variants
from turnproof.workspace.running.run_facts import refuse_unknown_tags

_DOCUMENTS = (".yaml", ".yml", ".json")
_TABLES = (".csv", ".xlsx")
_NOT_OURS = ("node_modules", "venv", "__pycache__")
_SET_KEY = re.compile(r"""(?:^|[\s{,])["']?(?:cases|ask|tests)["']?[ \t]*:""")
_EACH = re.compile(r"""each["']?[ \t]*:[ \t]*["']?([^"'\n,}#]{1,300})""")


def set_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The sets in a folder and below it, and the other files of the same types, such as reports."""
    files = sorted(_candidates(folder))
    texts = {
        path: decode_text(read_bytes(path), str(path)) for path in files if path.suffix.lower() in _DOCUMENTS
    }
    rows = {
        (path.parent / name.strip().replace("\\", "/")).resolve()
        for path, text in texts.items()
        for name in _EACH.findall(text)
    }
    sets, others = list[Path](), list[Path]()
    for path in files:
        if path.resolve() in rows:
            continue
        if path in texts:
            may_be_set = ".turnproof." in path.name or bool(_SET_KEY.search(texts[path]))
        else:
            may_be_set = not _is_attached(path, texts.values())
        (sets if may_be_set and not is_report(path) else others).append(path)
    if not sets:
        raise TurnproofError(
            f"{folder}: there is no test set in this folder. Name a file, or another folder."
        )
    return sets, others


def _is_attached(table: Path, texts: Iterable[str]) -> bool:
    """Whether a set names the table as a file to send: after `attach`, or as an item of a list."""
    named = re.compile(
        rf"""(?:attach\b.{{0,500}}|^[ \t-]*["']?\S{{0,200}}?)(?<![\w.-]){re.escape(table.name)}""", re.M
    )
    return any(table.name in text and named.search(text) for text in texts)


def _candidates(folder: Path) -> Iterator[Path]:
    for parent, folders, names in folder.walk():
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_OURS]
        for name in names:
            is_hidden = name.startswith((".", "~$"))  # Excel keeps a file with ~$ beside one that is open
            if name.lower().endswith((*_DOCUMENTS, *_TABLES)) and not is_hidden and name != FILE_NAME:
                yield parent / name


def combined(
    name: str,
    sets: dict[str, TestSet],
    gated_tags: set[str],
    profile: str | None,
) -> TestSet:
    """Sets by their paths as one. `gated_tags` have a gate in every set, and `profile` is the run's own."""
    whole, gates = TestSet(name=name), {}
    for path, written in sets.items():
        for case in written.identify().cases:  # two sets may ask the same
            case.id = blake2b(f"{path}\x1f{case.id}".encode(), digest_size=8).hexdigest()
        test_set = with_variants(written)
        refuse_unknown_tags(test_set, test_set.gate)
        gate = gates[path] = test_set.gate or GateSettings()
        for case in test_set.cases:
            within = [tag_within(path, tag) for tag in case.tags if tag in gate.tags or tag in gated_tags]
            own = {
                "tags": [*case.tags, path, *within],
                "profile": case.profile or (None if profile else test_set.profile),
            }
            whole.cases.append(effective_case(case, test_set).model_copy(update=own))
        for title, rubric in test_set.rubrics.items():
            if whole.rubrics.setdefault(title, rubric) != rubric:
                raise TurnproofError(f'{path}: another set has a different rubric "{title}". Rename one.')
        whole.draft |= test_set.draft
        if len(whole.cases) > MAX_CASES:
            raise TurnproofError(
                f"The sets in {name} hold more than {MAX_CASES:,} cases. Run them one by one."
            )
    whole.gate = GateSettings(sets=gates)
    return whole
