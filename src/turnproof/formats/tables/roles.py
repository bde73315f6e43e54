"""The roles of columns whose header alone does not settle them, such as "answer" and "reference"."""

from turnproof.formats.tables.columns import DATA_SETS, OWN, QUESTIONS, looks_like_expectation
from turnproof.formats.tables.expectations import CHECK_READERS, EVIDENCE_READERS
from turnproof.formats.tables.table import Table
from turnproof.model.advice import advise, joined
from turnproof.model.text import quote

_STATE_AN_EXPECTATION = frozenset(
    ("expected", "outcome", "checks", "keywords", "topic", "tools", *CHECK_READERS)
)


def give_roles(table: Table, *, is_own: bool) -> None:
    """Gives each column of a table of questions its role. `is_own` is for Turnproof's own layout."""
    table.use(OWN if is_own else QUESTIONS | DATA_SETS)
    roles, mapped = table.roles, table.options.columns
    has_retrieved = has_retrieved_passages(table)
    if has_retrieved or "answer" not in roles:
        take_reference_as_expected(table)
    if "comparisonoperator" in table.keys and not mapped:
        table.problem(
            table.header_line,
            '"Comparison Operator" is read only in the Kit\'s view of its tests. Remove that column, '
            'and name a check such as not_contains in a column "Checks".',
        )
    # In Studio's conversation template, "response" is the reference reply.
    is_reference = "conversation" in roles and "response" in roles and "response" not in mapped
    if is_reference and "expected" not in roles and table.keys[roles["response"]] == "response":
        roles["expected"] = roles.pop("response")
    if "answer" in roles:
        index = roles.pop("answer")
        # An answer that comes with retrieved passages is one that the agent gave.
        role = "response" if "expected" in roles or has_retrieved else "expected"
        if role == "expected" and "reference" in table.keys and not mapped:
            # To graders' tools "reference" is the expected response; in an FAQ it is the answer's source.
            table.problem(
                None,
                joined(
                    'it is unclear whether "answer" or "reference" is the expected response.',
                    advise("Choose the column.", command="--column expected=reference"),
                ),
            )
        if role not in mapped:
            roles.setdefault(role, index)
    if "response" not in roles:
        for role in EVIDENCE_READERS:
            roles.pop(role, None)  # Evidence belongs to a reply.
    elif "expected_sources" in roles.keys() - mapped.keys():
        # Beside a reply, "source documents" may be what the agent retrieved for it, as in LangChain.
        index = roles["expected_sources"]
        if table.keys[index] == "sourcedocuments":
            del roles["expected_sources"]


def has_retrieved_passages(table: Table) -> bool:
    """Whether a column says what the agent retrieved. One that is headed just "context" may be anything."""
    return "context" in table.roles and table.keys[table.roles["context"]] != "context"


def take_reference_as_expected(table: Table) -> None:
    """Makes a column "reference" the expected response, if there is no other."""
    if "reference" in table.keys and "expected" not in table.roles.keys() | table.options.columns.keys():
        index = table.keys.index("reference")
        if index not in table.roles.values():
            table.roles["expected"] = index


def ask_about_unused_expectations(table: Table) -> None:
    """Refuses a table that would get a weaker check, while its real expectation is left unread."""
    roles = table.roles
    is_guessed = "expected" in roles and table.keys[roles["expected"]] in QUESTIONS["answer"]
    is_stated = not (is_guessed or _STATE_AN_EXPECTATION.isdisjoint(roles))
    if is_stated or "expected" in table.options.columns or table.imported.problems:
        return
    for index, header in enumerate(table.header):
        if index in table.unused and looks_like_expectation(header):
            advice = advise(
                "Choose the column of expected responses, or choose none.",
                command=f'--column "expected={header}", or --column expected=',
            )
            message = f"the column {quote(header)} looks like an expectation, and no check would read it."
            table.problem(table.header_line, joined(message, advice))
            return
