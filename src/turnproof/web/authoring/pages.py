"""What the authoring pages share: reading a posted form, and rendering with the forms' helpers."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from turnproof.agents.base import traits_of_kind
from turnproof.api.errors import failure_of
from turnproof.formats.validation_messages import explain
from turnproof.model.advice import reworded
from turnproof.model.attachments import MAX_ATTACHMENT_BYTES, Attachment
from turnproof.model.base import MAX_FILE_BYTES
from turnproof.model.errors import TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.net.secrets import MASK
from turnproof.web.authoring.forms import checks, form, wording
from turnproof.web.rendering import redirect, render, url
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.history import saved_by
from turnproof.workspace.names import is_retired
from turnproof.workspace.setup.setups import Setup, find_setup
from turnproof.workspace.workspace import Workspace

_MOST_CONTROLS = 100_000
_HELPERS = {
    "forms": form,
    "checks": checks,
    "wording": wording,
    "traits_of_kind": traits_of_kind,
    "MASK": MASK,
    "saved_by": saved_by,
    "is_retired": is_retired,
}


@dataclass(slots=True)
class Submission:
    """A posted form."""

    values: dict[str, list[str]] = field(default_factory=dict)
    files: list[UploadFile] = field(default_factory=list)
    uploads: dict[str, list[UploadFile]] = field(default_factory=dict)
    """The same files, by the name of their control."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def attachments(self, name: str) -> list[Attachment]:
        """The files that were chosen in a control, to be sent to an agent. It blocks."""
        try:
            return [
                Attachment.model_validate(
                    {"name": each.filename, "data": each.file.read(MAX_ATTACHMENT_BYTES + 1)}
                )
                for each in self.uploads.get(name, ())
            ]
        except ValidationError as error:
            raise TurnproofError(explain(error, Attachment)[0][1]) from None

    def number(self, name: str) -> int:
        """A whole number, such as the version that an edit is based on."""
        text = self[name].strip()
        if not text.isdecimal() or len(text) > 9:
            raise TurnproofError(f'"{text[:20]}" is not a whole number. Enter one, such as 10.')
        return int(text)


async def _submission(request: Request) -> AsyncIterator[Submission]:
    posted = Submission()
    async with request.form(max_fields=_MOST_CONTROLS, max_part_size=MAX_FILE_BYTES) as sent:
        for name, value in sent.multi_items():
            if isinstance(value, str):
                posted.values.setdefault(name, []).append(value)
            elif value.filename:
                posted.files.append(value)
                posted.uploads.setdefault(name, []).append(value)
        yield posted


Posted = Annotated[Submission, Depends(_submission)]


def page(
    request: Request, workspace: Workspace, name: str, error: Exception | None = None, /, **context: Any
) -> Response:
    """One of these pages. After an error it has that error's status, and its message as `problem`."""
    status, failure = failure_of(error) if error else (200, None)
    common = _HELPERS | {"problem": failure and reworded(failure.message, error), "offers": {}}
    return render(request, workspace, f"authoring/{name}.html", status=status, **common | context)


def agent_to(workspace: Workspace, action: Action, name: str) -> Setup:
    """An agent on which the actor may do something."""
    setup = find_setup(workspace, "agents", name)
    workspace.access.require(action, name)
    return setup


def after_saving(
    stored: StoredSet, posted: Submission, notice: str, remarks: Sequence[str] = (), /, **query: object
) -> Response:
    """Redirects to the editor, or to starting a run if Evaluate or Run this case was pressed."""
    if posted["_do"] == "evaluate":
        return redirect(url("sets", stored.id, "runs"))
    if posted["_do"] == "run-case":
        return redirect(url("sets", stored.id, "runs", case=query["case"]))
    if remarks:
        return redirect(url("sets", stored.id, **query), " ".join([notice, *remarks]), is_success=False)
    return redirect(url("sets", stored.id, **query), notice)
