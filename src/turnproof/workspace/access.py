"""Who may do what. It is decided here alone, and denied unless granted.

Functions of the workspace ask `Access` before they act, so the command line, the API and the web app get the
same answers. An agent that the actor may not see is reported as not found, which does not reveal that it
exists.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from turnproof.model.errors import Forbidden, NotFound
from turnproof.model.run import Run
from turnproof.model.stored import LOCAL_ID, LOCAL_NAME
from turnproof.store.grants import Grants

FOR_ALL_WHO_SEE_IT = ("kind", "description", "model")
"""The settings of an agent, profile or judge that those who may not change it are shown."""


@dataclass(frozen=True, slots=True)
class Actor:
    """Whoever is using the workspace."""

    id: str
    """Their principal, such as `user:…`. It is what runs and versions record."""
    name: str
    groups: frozenset[str] = frozenset()
    administrator: bool = False
    local: bool = False
    """They reach the database and the files directly, so nothing could be kept from them."""
    disabled: bool = False
    """They keep their roles, which give nothing while this is so."""
    by_token: bool = False

    def answers_for(self, principal: str) -> bool:
        """Whether the actor may read and share what that principal made.

        The command line and a one-person workspace have no account, so administrators answer for them.
        """
        return self.local or principal == self.id or (self.administrator and principal == LOCAL.id)


LOCAL = Actor(LOCAL_ID, LOCAL_NAME, administrator=True, local=True)


class Action(StrEnum):
    """What can be done on an agent. The value completes "You may not …"."""

    VIEW = "see this agent"
    RUN = "run this agent's test sets"
    MANAGE_RUNS = "rename, stop or delete this agent's runs"
    EDIT_SETS = "change this agent's test sets"
    CONFIGURE = "change this agent or its sharing"
    MONITOR = "collect this agent's conversations with real users"


class Role(StrEnum):
    """What an agent is shared as."""

    OWNER = "owner"
    MAKER = "maker"
    VIEWER = "viewer"


_VIEWING = frozenset((Action.VIEW, Action.RUN, Action.MANAGE_RUNS))
_ALLOWED = {Role.VIEWER: _VIEWING, Role.MAKER: _VIEWING | {Action.EDIT_SETS}, Role.OWNER: frozenset(Action)}


class Access:
    """One actor's rights, as they stood when first asked. What belongs to no agent is for administrators."""

    def __init__(self, actor: Actor, grants: Grants, agents_in_file: Collection[str] = ()) -> None:
        self._actor = actor
        self._grants = grants
        self._agents_in_file = agents_in_file

    @cached_property
    def _actions(self) -> dict[str, frozenset[Action]]:
        actions: dict[str, frozenset[Action]] = {}
        principals = () if self._actor.disabled else {self._actor.id, *self._actor.groups}
        for agent, role in self._grants.held_by(principals, list(self._agents_in_file)):
            actions[agent] = actions.get(agent, frozenset()) | _ALLOWED[Role(role)]
        return actions

    def visible_agents(self) -> set[str] | None:
        """The agents that the actor may see. None means all."""
        return None if self._actor.administrator else set(self._actions)

    def may(self, action: Action, agent: str | None) -> bool:
        """Whether the actor may do this on the agent."""
        return self._actor.administrator or action in self._actions.get(agent or "", ())

    def require(self, action: Action, agent: str | None) -> None:
        """Raises unless the actor may do this. An agent that they cannot see is reported as not found."""
        if not self.may(Action.VIEW, agent):
            raise NotFound("It does not exist, or it is not shared with you.")
        if not self.may(action, agent):
            raise Forbidden(f"You may not {action}. Ask one of its owners.")

    def require_administrator(self) -> None:
        """Raises unless the actor administers the server."""
        if not self._actor.administrator:
            raise Forbidden("Only an administrator may do this.")

    def require_self_or_administrator(self, account_id: str) -> None:
        """Raises unless the account is the actor's own, or they administer the server."""
        if account_id != self._actor.id:
            self.require_administrator()

    def require_local(self, what: str) -> None:
        """Raises unless the actor may use this machine's files."""
        if not self._actor.local:
            raise Forbidden(f"Only the command line may {what}.")

    def may_read(self, run: Run) -> bool:
        """Whether the actor may see a run's replies and reasons.

        Those may hold what only its starter can access, or real users' words.
        """
        return self.may(Action.VIEW, run.agent) and (self.may_share(run) or run.shared)

    def may_share(self, run: Run) -> bool:
        """Whether the actor decides who reads a run. Real users' words are for the agent's owners."""
        if run.production:
            return self.may(Action.MONITOR, run.agent)
        return self._actor.answers_for(run.started_by)

    def require_starter(self, run: Run) -> None:
        """Raises unless the actor started the run, since it calls the agent with its starter's identity."""
        self.require(Action.VIEW, run.agent)
        if not (self._actor.local or run.started_by == self._actor.id):
            raise Forbidden("Only whoever started this run may do that.")

    def require_sharing(self, run: Run) -> None:
        """Raises unless the actor decides who reads the run's replies."""
        self.require(Action.VIEW, run.agent)
        if not self.may_share(run):
            raise Forbidden(f"You may not change who reads this run. Only {keeper_of(run)} may.")

    def require_publishing(self, run: Run) -> None:
        """Raises unless the run's replies may be copied into a test set, which all with a role can read."""
        self.require_reading(run)
        self.require(Action.EDIT_SETS, run.agent)
        if not (self._actor.local or run.shared):
            raise Forbidden(
                "This run is private, and all who see the agent can read its test sets. Share the run first."
            )

    def require_reading(self, run: Run) -> None:
        """Raises unless they may."""
        self.require(Action.VIEW, run.agent)
        if not self.may_read(run):
            raise Forbidden(f"This run is private. Only {keeper_of(run)} can read or share its replies.")


def keeper_of(run: Run) -> str:
    """Who can read and share a private run, worded to follow "Only" in a message."""
    if run.production:
        return "an owner of the agent"
    return "an administrator" if run.started_by == LOCAL.id else "whoever started it"
