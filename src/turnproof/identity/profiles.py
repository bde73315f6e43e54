"""Named identities to test as."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from turnproof.model.advice import advise
from turnproof.model.base import Model

IDENTITY_SCOPE = "email"
"""Stands in where a person's profile has no scope. Given none at all, msal asks for no refresh token."""

_NEEDS = {
    "user": ("tenant_id", "client_id"),
    "application": ("tenant_id", "client_id", "client_secret"),
    "token": ("token",),
}
_MAY_HAVE = {"user": ("scope", "username"), "application": ("scope",), "token": ()}


def _sign_in_host(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme != "https" or not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError(
            "give https:// and a host, without the tenant, such as https://login.microsoftonline.us"
        )
    return address.rstrip("/")


def _bare_token(token: str) -> str:
    # Tokens get pasted with their scheme, and command-line tools end them with a line break.
    return token.strip().removeprefix("Bearer ").strip()


class Profile(Model):
    """A person who signs in, an application with a secret, or a token that was obtained elsewhere."""

    kind: Literal["user", "application", "token"] = Field("user", description="How it gets its tokens.")
    tenant_id: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="The directory (tenant) ID, or its domain name."
    )
    client_id: str | None = Field(None, description="The application (client) ID of the app registration.")
    scope: str | None = Field(
        None, description="What its tokens are for, such as api://my-agent/.default. Spaces separate several."
    )
    authority: Annotated[str, AfterValidator(_sign_in_host)] = Field(
        "https://login.microsoftonline.com", description="The sign-in host. A sovereign cloud has its own."
    )
    username: str | None = Field(None, description="The account that must sign in. Any other is refused.")
    client_secret: str | None = Field(None, repr=False, description="The value of the application's secret.")
    token: Annotated[str, AfterValidator(_bare_token)] | None = Field(
        None, repr=False, description="An access token. It is not renewed."
    )

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if missing := [name for name in _NEEDS[self.kind] if not getattr(self, name)]:
            keys = " and ".join(f"`{name}`" for name in missing)
            raise ValueError(advise(f"a profile of kind {self.kind} needs {keys}"))
        for name in type(self).model_fields:
            if getattr(self, name) and name not in self.fields_of(self.kind) and name != "authority":
                fitting = " or ".join(kind for kind in _NEEDS if name in self.fields_of(kind))
                raise ValueError(
                    advise(f"`{name}` is for kind {fitting}. Remove it, or change `kind` from {self.kind}")
                )
        return self

    @staticmethod
    def fields_of(kind: str) -> tuple[str, ...]:
        """The fields that a form shows for a kind."""
        return ("kind", *_NEEDS[kind], *_MAY_HAVE[kind], *(() if kind == "token" else ("authority",)))
