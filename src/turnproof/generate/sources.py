"""Sorting the given files into an agent, documents and transcripts."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from turnproof.checks.naming import quoted, squashed
from turnproof.formats.archives import DOCUMENT_ENDINGS, RECORDING_ENDINGS, Bundle, ending
from turnproof.formats.files import refusal
from turnproof.formats.studio.agent_files import read_definitions
from turnproof.formats.studio.definition import AgentPart, Definition
from turnproof.generate.request import Kind, Note
from turnproof.model.advice import advise, joined
from turnproof.model.errors import NotFound, TurnproofError, suggest

_READABLE = (
    "Give an agent's folder or solution zip, a document (text, Markdown, DOCX, XLSX, CSV, PDF) "
    "or a transcript (JSON)."
)


class Sources:
    """The files, narrowed to the names that were chosen."""

    def __init__(self, bundle: Bundle, only: Sequence[str], described: Definition | None) -> None:
        self.bundle = bundle
        self.notes: list[Note] = []
        self._only = {squashed(name): name for name in only if name.strip()}
        self._described = described
        self._defined = self._one_of(read_definitions(bundle))
        known = DOCUMENT_ENDINGS | RECORDING_ENDINGS
        for name in bundle.names:
            if "/" not in name and ending(name) not in known and ".mcs." not in name:
                raise refusal(name, f"this kind of file cannot be generated from. {_READABLE}")

    def _one_of(self, definitions: list[Definition]) -> Definition | None:
        chosen = [each for each in definitions if squashed(each.name) in self._only]
        if len(candidates := chosen or definitions) > 1:
            names = ", ".join(f'"{each.name}"' for each in candidates)
            advice = advise("Name the only one to use.", command="--only NAME")
            raise TurnproofError(joined(f"The files hold several agents: {names}.", advice))
        for definition in candidates:
            self._only.pop(squashed(definition.name), None)
            self.notes += [Note("skipped", joined("Left out", str(problem))) for problem in definition.notes]
        return candidates[0] if candidates else None

    @property
    def agent(self) -> Definition:
        """The agent in the files, or else as its settings describe it."""
        return self._defined or self._described or Definition(name="The agent")

    @property
    def is_narrowed(self) -> bool:
        """Whether only some of the sources were chosen."""
        return bool(self._only)

    @cached_property
    def _uploads(self) -> list[str]:
        """In an agent's folder, only what was uploaded to it is knowledge."""
        folders = tuple(self._defined.folders) if self._defined else ("",)
        names = (name for name in self.bundle.names if "/" not in name or name.startswith(folders))
        return [name for name in names if ".mcs." not in name]

    @property
    def documents(self) -> list[str]:
        """The files to take as knowledge."""
        return [name for name in self._uploads if ending(name) in DOCUMENT_ENDINGS]

    def note_other_files(self) -> None:
        """Says which files beside the documents are of a kind that is not read."""
        others = [name for name in self._uploads if ending(name) not in DOCUMENT_ENDINGS]
        if others and not self.is_narrowed:
            self.notes.append(Note("skipped", f"Left out, as their kind is not read: {quoted(others)}."))

    def recordings(self, endings: Iterable[str] = RECORDING_ENDINGS) -> list[str]:
        """The files that may hold conversations."""
        names = [name for name in self.bundle.names if "/" not in name or not self._defined]
        return [name for name in names if ending(name) in endings]

    @property
    def _loose_documents(self) -> list[str]:
        """The documents that were given by themselves, rather than as part of an agent."""
        return [name for name in self.documents if "/" not in name or not self._defined]

    def check_unread_files(self, kind: Kind) -> None:
        """For a kind that reads only the agent: names the other files, or refuses if there are only such."""
        unread = list(dict.fromkeys(self._loose_documents + self.recordings()))
        if not unread:
            return
        message = joined(
            f'The source "{kind}" does not read {quoted(unread)}.',
            advise("Choose knowledge for documents, or transcripts for conversations.", command="--from"),
        )
        if not self._defined:
            raise TurnproofError(message)
        self.notes.append(Note("skipped", message))

    def likely_kind(self) -> Kind:
        """What the files call for."""
        loose = self._loose_documents
        if loose and self.recordings():
            advice = advise("Choose knowledge or transcripts.", command="--from")
            raise TurnproofError(joined("There are both documents and JSON files.", advice))
        if loose or self.recordings():
            return "knowledge" if loose else "transcripts"
        if self.bundle.names and not self._defined:
            raise refusal(self.bundle.names[0].partition("/")[0], f"nothing in it can be used. {_READABLE}")
        return "topics" if any(topic.is_offered for topic in self.agent.topics) else "quick"

    def chosen_files(self, names: Sequence[str]) -> list[str]:
        """Those of the files that were chosen, by their path or their own name."""
        return [names[index] for index in self._chosen([(name.rpartition("/")[2], name) for name in names])]

    def chosen_parts(self, parts: Sequence[AgentPart]) -> list[AgentPart]:
        """Those of the topics and tools that were chosen."""
        return [parts[index] for index in self._chosen([(part.name, part.key) for part in parts])]

    def _chosen(self, choices: Sequence[tuple[str, str]]) -> list[int]:
        keys = [set(map(squashed, names)) for names in choices]
        if missing := self._only.keys() - set().union(*keys):
            name = self._only[min(missing)]
            raise NotFound(f'There is no source "{name}" to use. {suggest(name, (n for n, _ in choices))}')
        return [index for index, own in enumerate(keys) if not self._only or own & self._only.keys()]
