"""Which hosts a team server and its workers may call.

People on a team server can type any address, and the server would call it from inside the network.
`HostPolicy` decides by a host's name and by the addresses that it resolves to, and `Guard` applies that to
every outgoing call.
"""

import re
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import ClassVar

from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause
from turnproof.model.text import quote

IP = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# Clouds hand out a machine's own credentials here. The last three are AWS's, Azure's and Alibaba's.
_LINK_LOCAL = tuple(
    map(ip_network, ("169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "168.63.129.16", "100.100.100.200"))
)
_THIS_MACHINE = tuple(map(ip_network, ("127.0.0.0/8", "0.0.0.0/8", "::1", "::")))
_ENDING_IN_IPV4 = tuple(
    map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "64:ff9b:1::/48"))
)
_NAME = re.compile(r"\*|(\*\.)?([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")


def address_in(host: str) -> IP | None:
    """The address that a host spells out, as in `::1`, `127.1` or `2130706433`. A name gives none."""
    bare = host.strip("[]").partition("%")[0].rstrip(".")
    with suppress(ValueError):
        return ip_address(bare)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(bare))
    return None


def _reached(address: IP) -> IP:
    """The IPv4 address for which an IPv6 one stands, if it does."""
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return address
    if any(address in network for network in _ENDING_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or (address.teredo[1] if address.teredo else address)


def canonical_rule(text: str) -> str:
    """An entry of the list as it is stored. Raises `ValueError` with the way out."""
    with suppress(ValueError):
        network = ip_network(text.strip("[]"), strict=False)
        return str(network.network_address if network.num_addresses == 1 else network)
    with suppress(UnicodeError):
        name = text.lower().rstrip(".").encode("idna").decode()
        if _NAME.fullmatch(name):
            return name
    raise ValueError(
        f"{quote(text, 60)} is not a host. Write a name, *.example.com, an address or 10.0.0.0/8, "
        "without a scheme, port or path."
    )


class HostPolicy:
    """A list of names and networks.

    `*` allows every public address. For a call that is `vouched` for, because an administrator chose where it
    goes, it allows the private ones and the server's own too.
    """

    def __init__(self, rules: Iterable[str]) -> None:
        self._names: set[str] = set()
        self._networks: list[Network] = []
        for rule in rules:
            if _NAME.fullmatch(rule):
                self._names.add(rule)
            else:
                self._networks.append(ip_network(rule))

    def names(self, host: str) -> bool:
        """Whether the list has this name, or its domain."""
        labels = host.lower().rstrip(".").split(".")
        domains = (".".join(("*", *labels[start:])) for start in range(1, len(labels)))
        return address_in(host) is None and not self._names.isdisjoint((".".join(labels), *domains))

    def refusal(self, host: str, addresses: Sequence[IP] = (), *, vouched: bool = False) -> str | None:
        """Why a host that resolves to these addresses may not be called, if it may not."""
        spelled = address_in(host)
        named, anywhere = self.names(host), "*" in self._names
        for address in map(_reached, [spelled] if spelled else addresses):
            listing = [network for network in self._networks if address in network]
            if special := next((network for network in _LINK_LOCAL if address in network), None):
                # A wide entry such as 0.0.0.0/0 was not written with these in mind.
                if all(network.prefixlen < special.prefixlen for network in listing):
                    return "is at a link-local or cloud metadata address"
            elif listing or (anywhere and vouched):
                continue
            elif any(address in network for network in _THIS_MACHINE):
                if not (named and host == "localhost"):
                    return "is the server's own machine"
            elif not (named or (anywhere and address.is_global)):
                return "is at a private address" if anywhere else "is not among the allowed hosts"
        return None if spelled or addresses or named or anywhere else "is not among the allowed hosts"


def refused(host: str, why: str) -> CallError:
    """The error for a host that is not called."""
    advice = advise(
        "An administrator can add it under Administration, Allowed hosts.",
        command="turnproof admin hosts",
        page="hosts",
    )
    return CallError(Cause.FATAL, joined(f"{host} {why}, so it was not called.", advice))


def resolve(host: str) -> list[IP]:
    """A host's addresses in the system's order, or none if it is unknown here. It blocks."""
    if spelled := address_in(host):
        return [spelled]
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        return []
    return list(dict.fromkeys(ip_address(str(each[4][0]).partition("%")[0]) for each in found))


class Guard:
    """Checks every outgoing call of a process against the policy, so that no caller can forget to."""

    current: ClassVar[Guard | None] = None

    def __init__(
        self, policy: Callable[[], HostPolicy], resolver: Callable[[str], list[IP]] = resolve
    ) -> None:
        self._policy = policy
        self._resolver = resolver

    def admit(self, host: str, *, vouched: bool = False) -> tuple[list[IP], bool]:
        """The addresses that were checked, and whether the list names the host. It blocks, or raises."""
        policy, addresses = self._policy(), self._resolver(host)
        if refusal := policy.refusal(host, addresses, vouched=vouched):
            raise refused(host, refusal)
        return addresses, policy.names(host)

    @contextmanager
    def on_duty(self) -> Iterator[None]:
        """Guards the calls of this process."""
        before, Guard.current = Guard.current, self
        try:
            yield
        finally:
            Guard.current = before
