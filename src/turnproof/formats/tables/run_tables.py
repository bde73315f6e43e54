"""A run as a table, with a row for each grade."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from turnproof.formats.tables.output import Cell, Column, Sheet, csv_chunks
from turnproof.model.causes import SharedCause, titles_by_position
from turnproof.model.conversation import Exchange, Reply
from turnproof.model.evidence import Evidence
from turnproof.model.figures import LATENCY, STATISTIC_TITLES, FigureValues, declared
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result
from turnproof.model.summary import Counts

if TYPE_CHECKING:
    from turnproof.formats.run_json import RunReport

_COLUMNS = (
    Column("Case", 28),
    Column("Case result"),
    Column("Turn", 8),
    Column("Question", 40),
    Column("Expected response", 40),
    Column("Method"),
    Column("Pass score", 12),
    Column("Response", 60),
    Column("Result", 10),
    Column("Score", 9),
    Column("Explanation", 60),
    Column(LATENCY.heading),
    Column("Critical", 10),
    Column("Judged by"),
    Column("Review", 30),
    Column("Tags"),
    Column("Conversation id", 24),
    Column("Thumb", 9),
    Column("Triggered topic", 24),
    Column("Triggered topic id", 24),
    Column("Intent score", 13),
    Column("Actual tools", 24),
    Column("Actual citations", 40),
    Column("Message sent", 26),
    Column("Response received", 26),
)
_THUMBS = {True: "up", False: "down", None: None}


def write_csv(report: RunReport) -> Iterator[bytes]:
    """The grades as CSV."""
    return csv_chunks(_grades(report, report.causes()))


def write_workbook(report: RunReport) -> Iterator[bytes]:
    """The grades on one sheet, the run's figures on another, and any causes on a third."""
    from turnproof.formats.tables.workbook_output import workbook_chunks

    causes = report.causes()
    sheets = [_grades(report, causes), _summary(report)]
    if causes:
        rows: list[list[Cell]] = [[cause.title, len(cause.positions)] for cause in causes]
        sheets.append(Sheet("Causes", [Column("Cause", 80), Column("Results")], rows))
    return workbook_chunks(*sheets)


def review_of(grade: Grade) -> str:
    """What a person said of a grade, and whether it replaces the machine's verdict."""
    review = grade.review
    if review is None:
        return ""
    by = review.by
    said = [f"Overruled by {by}; the check said {grade.status}." if grade.overruled else f"Reviewed by {by}."]
    if review.judged_well is not None:
        thumb = _THUMBS[review.judged_well]
        said.append(f"Thumbs {thumb} for the grader from {review.author_of('judged_well').by}.")
    if review.comment:
        commenter = review.author_of("comment").by
        said.append(review.comment if commenter == by else f"{commenter}: {review.comment}")
    return " ".join(said)


def response_of(reply: Reply) -> str:
    """The words of the reply and its cards, or else what came in their place."""
    kinds = [str(card.get("contentType", "card")) for m in reply.messages for card in m.attachments]
    return reply.reading.written or (f"[attachments: {', '.join(kinds)}]" if kinds else "")


def _grades(report: RunReport, causes: Sequence[SharedCause]) -> Sheet:
    columns = list(_COLUMNS)
    # Other figures come last, and only in a run that has them, so that no column ever moves.
    for figure, _ in declared(report.summary.figures):
        if figure is not LATENCY:
            columns.append(Column(figure.heading))
    if causes:
        columns.append(Column("Cause", 40))
    titles, cause_at = [column.title for column in columns], titles_by_position(causes)

    def rows() -> Iterator[list[Cell]]:
        for result in report.results():
            for cells in _rows(result):
                cells["Cause"] = cause_at.get(result.position)
                yield list(map(cells.get, titles))

    return Sheet("Results", columns, rows())


def _rows(result: Result) -> Iterator[dict[str, Cell]]:
    case, exchanges = result.case, result.exchanges
    by_turn: dict[int | None, list[Grade]] = {}
    for grade in result.grades:
        by_turn.setdefault(0 if len(case.turns) == 1 else grade.turn, []).append(grade)
    of_case: dict[str, Cell] = {
        "Case": case.title,
        "Case result": result.status.value,
        "Tags": ", ".join(case.tags),
        "Conversation id": result.conversation.id,
    }
    parts = [
        (_of_exchange(each), by_turn.get(each.index, []) if each.ends_turn else []) for each in exchanges
    ]
    if None in by_turn:
        parts.append((_of_conversation(exchanges), by_turn[None]))
    for of_part, grades in parts:
        cells = of_case | of_part
        # A turn without checks keeps its row, so that the conversation can be read.
        for of_grade in [_of_grade(grade) for grade in grades] or [{}]:
            yield cells | of_grade


def _of_conversation(exchanges: Sequence[Exchange]) -> dict[str, Cell]:
    replies = [each.reply for each in exchanges if each.reply]
    return {
        "Turn": "all",
        "Question": "\n\n".join(each.turn.said for each in exchanges),
        "Response": "\n\n".join(map(response_of, replies)),
        "Message sent": _time(replies[0].sent_at) if replies else None,
        "Response received": _time(replies[-1].received_at) if replies else None,
        **_of_evidence([reply.evidence for reply in replies]),
    }


def _of_exchange(exchange: Exchange) -> dict[str, Cell]:
    turn, reply = exchange.turn, exchange.reply or Reply()
    return {
        "Turn": exchange.index + 1,
        "Question": turn.said,
        "Expected response": turn.expected,
        "Response": response_of(reply),
        **_of_figures(reply.all_figures),
        "Message sent": _time(reply.sent_at),
        "Response received": _time(reply.received_at),
        **_of_evidence([reply.evidence]),
    }


def _of_evidence(evidence: Sequence[Evidence]) -> dict[str, Cell]:
    """What the agent was seen to do in some turns. The intent score is that of the first topic with one."""
    topics = [topic for each in evidence for topic in each.topics or ()]
    tools = [tool for each in evidence for tool in each.tools or () if tool.outcome != "planned"]
    citations = [citation for each in evidence for citation in each.citations or ()]
    names = [topic.name for topic in topics] or [each.intent for each in evidence if each.intent]
    return {
        "Triggered topic": ", ".join(names),
        "Triggered topic id": ", ".join(topic.id for topic in topics if topic.id),
        "Intent score": _rounded(
            next((topic.score for topic in topics if topic.score is not None), None), 10
        ),
        "Actual tools": ", ".join(tool.name for tool in tools),
        "Actual citations": "\n".join(" ".join(filter(None, (each.title, each.url))) for each in citations),
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds") if moment else None


def _of_grade(grade: Grade) -> dict[str, Cell]:
    return {
        "Method": grade.title,
        "Pass score": _rounded(grade.pass_score),
        "Result": grade.final.value,
        "Score": _rounded(grade.score),
        "Explanation": grade.reason,
        "Critical": "yes" if grade.critical else "no",
        "Judged by": grade.judged_by,
        "Review": review_of(grade),
        "Thumb": _THUMBS[grade.review.judged_well] if grade.review else None,
        **_of_figures(grade.figures),
    }


def _of_figures(values: FigureValues) -> dict[str, Cell]:
    return {figure.heading: _rounded(value, figure.decimals) for figure, value in declared(values)}


def _rounded(number: float | None, digits: int = 2) -> float | None:
    if number is None:
        return None
    number = round(float(number), digits)
    return int(number) if number.is_integer() else number


def _summary(report: RunReport) -> Sheet:
    run, summary = report.run, report.summary
    facts = [
        f"{run.name}: {run.set_name} on {run.agent or 'recorded replies'}",
        f"Run {run.id}, {run.status}, started {run.started_at:%Y-%m-%d %H:%M} UTC",
        f"{summary.total:,} of {run.planned:,} results; grades overruled by a person: {summary.overruled:,}",
    ]
    for figure, measured in declared(summary.figures):
        parts = [
            f"{STATISTIC_TITLES[each]} {getattr(measured, each):.{figure.decimals}f}"
            for each in figure.statistics
        ]
        facts.append(f"{figure.heading}: {', '.join(parts)}")
    groups: dict[str, Counts] = {f"All {summary.unit}s": summary}
    groups |= {f"Check {name}": counts for name, counts in summary.checks.items()}
    groups |= {f"Tag {name}": counts for name, counts in summary.tags.items()}
    titles = ("Pass rate (%)", "95% from", "95% to", "Total", *(status.title() for status in Status))
    rows: list[list[Cell]] = []
    for name, counts in groups.items():
        low, high = counts.interval or (None, None)
        by_status = [getattr(counts, status) for status in Status]
        rows.append(
            [name, _rounded(counts.pass_rate), _rounded(low), _rounded(high), counts.total, *by_status]
        )
    return Sheet("Summary", [Column("Of", 32), *map(Column, titles)], rows, facts)
