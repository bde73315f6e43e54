"""The Jinja environment that pages and reports share."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from lucide.jinja import lucide
from markupsafe import Markup

from turnproof.formats.reports import layout
from turnproof.formats.reports.cards import card_parts
from turnproof.formats.reports.findings import case_numbers
from turnproof.formats.reports.rich_text import abridged, markdown, marked, outside_link
from turnproof.model.advice import Advised, joined
from turnproof.model.figures import declared, duration
from turnproof.model.summary import percent
from turnproof.model.text import count, shorten


@cache
def icon(name: str) -> Markup:
    """A lucide icon, which the stylesheet sizes and colours. Screen readers skip it."""
    shapes = "".join(line.strip() for line in str(lucide(name)).partition(">")[2].splitlines())
    return Markup(f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">{shapes}')


def when(moment: datetime) -> Markup:
    """A time in UTC, which the app's script turns into the reader's own."""
    utc = moment.astimezone(UTC)
    return Markup(f'<time datetime="{utc:%Y-%m-%dT%H:%M:%SZ}">{utc.day} {utc:%b %Y, %H:%M} UTC</time>')


def clock(moment: datetime) -> Markup:
    """The same as a time of day, to the second."""
    utc = moment.astimezone(UTC)
    return Markup(f'<time class="clock" datetime="{utc:%Y-%m-%dT%H:%M:%SZ}">{utc:%H:%M:%S} UTC</time>')


def elapsed(span: timedelta) -> str:
    """How long a run took."""
    minutes, seconds = divmod(round(span.total_seconds()), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else duration(span.total_seconds() * 1000)


def pretty_json(data: Any) -> str:
    """Data as indented JSON."""
    return abridged(json.dumps(data, ensure_ascii=False, indent=2, default=str))


def environment(*packages: str) -> Environment:
    """An environment over the shared templates and those of some more packages. It escapes everything."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "turnproof.formats")])
    made = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (
        abridged,
        card_parts,
        case_numbers,
        clock,
        declared,
        elapsed,
        duration,
        markdown,
        percent,
        id,
        pretty_json,
        shorten,
        when,
    )
    made.filters |= {each.__name__: each for each in filters} | {"counted": count, "number": "{:,}".format}
    made.globals |= {"icon": icon, "layout": layout, "marked": marked, "outside_link": outside_link}
    # A report keeps a message's commands. The app's pages replace this filter.
    made.filters["in_words"] = str
    made.globals |= {"Advised": Advised, "joined": joined}
    return made
