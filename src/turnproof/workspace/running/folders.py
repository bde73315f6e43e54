"""A folder of test sets as one set, so that it makes one run, one report and one baseline.

Each case is tagged with its file's path, and each set keeps its own checks, profile and gate. A file that
looks like a set and cannot be read stops the run: leaving it out could let a failure through.
"""

import re
from collections.abc import Callable, Iterator
from hashlib import blake2b
from pathlib import Path

from turnproof.checks.registry import effective_case
from turnproof.formats.files import decode_text, read_bytes
from turnproof.formats.recognising import is_report
from turnproof.model.base import MAX_CASES
from turnproof.model.errors import TurnproofError
from turnproof.model.gate_settings import GateSettings, tag_within
from turnproof.model.testset import TestSet, attached_in
from turnproof.workspace.config import FILE_NAME
from turnproof.workspace.running.expansion import with_variants
from turnproof.workspace.running.run_facts import refuse_unknown_tags

_DOCUMENTS = (".yaml", ".yml", ".json")
_TABLES = (".csv", ".xlsx")
_NOT_OURS = ("node_modules", "venv", "__pycache__")
_SET_KEY = re.compile(r"""(?:^|[\s{,])["']?(?:cases|ask|tests)["']?[ \t]*:""")
_COMMENT = re.compile(r"(?<!\S)#.*")
_EACH = re.compile(r"""\beach["']?[ \t]*:[ \t]*["']?([^"'\n,}#]{1,300})""")


def read_sets(folder: Path, read: Callable[[Path], TestSet]) -> tuple[dict[str, TestSet], list[Path]]:
    """The sets in a folder and below it by their paths, and the documents there that are not sets.

    Reports are passed over, and so are the files from which a set takes rows or attachments.
    """
    files = [path for path in sorted(_candidates(folder)) if not is_report(path)]
    documents = [path for path in files if path.suffix.lower() in _DOCUMENTS]
    texts = {path: decode_text(read_bytes(path), str(path)) for path in documents}
    rows = {
        (path.parent / name.strip().replace("\\", "/")).resolve()
        for path, text in texts.items()
        for name in _EACH.findall(_COMMENT.sub("", text))
    }
    files = [path for path in files if path.resolve() not in rows]
    sets, others = dict[Path, TestSet](), list[Path]()
    for path in filter(texts.__contains__, files):
        if ".turnproof." in path.name or _SET_KEY.search(texts[path]):
            sets[path] = read(path)
        else:
            others.append(path)
    attached = {file.name for test_set in sets.values() for file in attached_in(test_set.cases)}
    for path in files:
        if path not in texts and path.name not in attached:
            sets[path] = read(path)
    if not sets:
        raise TurnproofError(
            f"{folder}: there is no test set in this folder. Name a file, or another folder."
        )
    return {path.relative_to(folder).as_posix(): sets[path] for path in sorted(sets)}, others


def _candidates(folder: Path) -> Iterator[Path]:
    visited = set[Path]()
    for parent, folders, names in folder.walk(follow_symlinks=True):
        if parent.resolve() in visited:  # a link may lead back
            folders.clear()
            continue
        visited.add(parent.resolve())
        folders.sort()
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
