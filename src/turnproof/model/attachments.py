"""A file that the user sends with a turn.

A set holds only a file's name and the SHA-256 of its content, so sets and results stay small. The content is
in the store, once (`store/files.py`). On its way there, or from there to an agent or an export, an
`Attachment` also carries a function that reads the content. That function is never compared or stored.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import PurePath, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    ModelWrapValidatorHandler,
    PrivateAttr,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from turnproof.model.base import Model, listed
from turnproof.model.text import quote

if TYPE_CHECKING:
    from mimetypes import MimeTypes

MAX_ATTACHMENT_BYTES = 15 * 1024 * 1024
MAX_ATTACHMENTS = 20
WITH_CONTENT = "with content"
"""The serialization context in which an attachment writes the content that it carries, as `data`."""

_MEDIA_TYPE = r"[A-Za-z0-9.+_-]+/[A-Za-z0-9.+_-]+"
_REFERENCE = re.compile(rf"(.{{1,255}}) \((?:({_MEDIA_TYPE}) )?sha256:([0-9a-f]{{64}})\)")


@cache
def _media_types() -> MimeTypes:
    """Python's own table. The system's differs between machines: to Windows, a CSV file is Excel's."""
    from mimetypes import MimeTypes

    return MimeTypes()


def media_type_of(name: str) -> str:
    """The media type that a file's ending stands for."""
    ending = PureWindowsPath(name).suffix.lower()
    common, standard = _media_types().types_map
    return standard.get(ending) or common.get(ending) or "application/octet-stream"


def check_attachment_size(name: str, size: int) -> None:
    """Raises `ValueError` for a file that is too large to attach."""
    if size > MAX_ATTACHMENT_BYTES:
        raise ValueError(f"{quote(name)} is larger than {MAX_ATTACHMENT_BYTES >> 20} MB. Use a smaller file")


class Attachment(Model):
    """A file that the user sends.

    Args:
        name: What the agent is told that it is called.
        data: Its content. Or else give `path`.

    Example:
        >>> turn = turnproof.Turn(ask="File this", attach={"name": "taxi.txt", "data": b"12 euros"})
        >>> turn.attach[0].media_type, turn.attach[0].data
        ('text/plain', b'12 euros')
    """

    name: str = Field(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f\x7f]+$")
    media_type: str = Field(pattern=f"^{_MEDIA_TYPE}$", description="By default, the name's ending decides.")
    sha256: str | None = Field(None, pattern="^[0-9a-f]{64}$", description="Names a file that is stored.")
    path: str | None = Field(None, description="Where the file is, starting from the test set's folder.")

    _read: Callable[[], bytes] | None = PrivateAttr(None)

    @model_validator(mode="wrap")
    @classmethod
    def _from_any_spelling(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(given, str | PurePath):
            found = _REFERENCE.fullmatch(str(given))
            given = (
                dict(zip(("name", "media_type", "sha256"), found.groups(), strict=True))
                if found
                else {"path": given}
            )
        if not isinstance(given, dict):
            return validate(given)
        fields = {key: value for key, value in given.items() if value is not None}
        data = fields.pop("data", None)
        if (data is not None or "sha256" in fields) == ("path" in fields):
            raise ValueError("give a file as its path, or as its name with its data in base64")
        if "path" in fields:
            fields["path"] = str(fields["path"])
            fields.setdefault("name", PureWindowsPath(fields["path"]).name)
        fields.setdefault("media_type", media_type_of(str(fields.get("name"))))
        attachment = validate(fields)
        return attachment if data is None else attachment.holding(data)

    @model_serializer(mode="wrap")
    def _as_data(self, write: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        fields: dict[str, Any] = write(self)
        if info.context == WITH_CONTENT and self.has_content:
            fields["data"] = self.base64
        return fields

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        shape = handler.resolve_ref_schema(schema)
        if handler.mode == "validation" and "properties" in shape:
            shape["properties"]["data"] = {"type": "string", "description": "Its content, in base64."}
            shape["type"] = ["string", "object"]
            shape.pop("required", None)
        return schema

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attachment) and vars(self) == vars(other)

    def __str__(self) -> str:
        """As a table's cell or a form spells it."""
        if self.path is not None:
            return self.path
        media_type = "" if self.media_type == media_type_of(self.name) else f"{self.media_type} "
        return f"{self.name} ({media_type}sha256:{self.sha256})"

    def holding(self, data: object) -> Self:
        """The same file with this content: bytes, or a text in base64."""
        try:
            content = data if isinstance(data, bytes) else _decoded(str(data))
        except ValueError:
            raise ValueError(f"the data of {quote(self.name)} is not base64") from None
        check_attachment_size(self.name, len(content))
        digest = sha256(content).hexdigest()
        if self.sha256 not in (None, digest):
            raise ValueError(f"the data of {quote(self.name)} is damaged. Attach the file again")
        return self.read_by(lambda: content, digest)

    def read_by(self, read: Callable[[], bytes] | None, digest: str | None = None) -> Self:
        """The same file, whose content a function gives."""
        attachment = self.model_copy(update={"sha256": digest or self.sha256, "path": None})
        attachment._read = read
        return attachment

    @property
    def has_content(self) -> bool:
        """Whether `data` can be read. It always can in a turn that a session is given."""
        return self._read is not None

    @property
    def data(self) -> bytes:
        """Its content."""
        if self._read is None:
            raise ValueError(f"The content of {quote(self.name)} is in the store, and was not read.")
        return self._read()

    @property
    def base64(self) -> str:
        """Its content in base64."""
        return b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        """Its content as a `data:` address."""
        return f"data:{self.media_type};base64,{self.base64}"


def _decoded(text: str) -> bytes:
    """Either alphabet of base64, which YAML may have broken into lines."""
    return b64decode("".join(text.split()).replace("-", "+").replace("_", "/"), validate=True)


Attachments = Annotated[list[Attachment], Field(max_length=MAX_ATTACHMENTS), BeforeValidator(listed)]
