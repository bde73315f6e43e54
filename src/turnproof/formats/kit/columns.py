"""The columns and choices of the Kit's Agent Test table, by label, logical name or number."""

from collections.abc import Callable
from typing import Any

from turnproof.formats.tables import cells
from turnproof.formats.tables.columns import normal, vocabulary

COLUMNS = vocabulary(
    set="Agent Test Set, Copilot Test Set, Test Set, cat_copilottestsetid, Set di test agente",
    name="Name, cat_name, Nome",
    parent="Parent, cat_parent",
    conversation="Multiturn Conversation, Conversation Number",
    critical="Critical, cat_critical",
    order="Order, cat_order",
    question="Test Utterance, cat_testutterance, Espressione di test",
    type="Test Type, cat_testtypecode, Tipo di test",
    rubric="Rubric, cat_rubricid",
    pass_grade="Passing Grade, cat_passinggradecode",
    expected="Expected Response, cat_expectedresponse, Risposta prevista",
    greet="Send startConversation Event, cat_isstartconversationeventsent, Invia Evento startConversation",
    outcome="Expected Generative Answers Outcome, cat_generativeansweroutcomecode, "
    "Esito atteso delle risposte generative",
    topic="Expected Topic Name, cat_expectedtopicname, Nome atteso dell'argomento",
    position="Expected Position of the Response Message, Expected Position of the Response Activity, "
    "cat_expectedpositionoftheresponseactivity, Posizione attesa del messaggio di risposta",
    attachments="Expected Attachments JSON, cat_expectedattachmentsjson, Allegati JSON previsti",
    instructions="Validation Instructions, Expected Text, cat_validationinstructions",
    variables="External Variables JSON, cat_externalvariablesjson, JSON variabili esterne",
    operator="Comparison Operator, cat_comparisonoperator",
    operation="Operation Type, cat_operationtypecode",
    payload="Adaptive Card Payload, cat_adaptivecardpayload",
    tools="Expected Tools, cat_expectedtools, Strumenti previsti",
    threshold="Pass Threshold %, cat_passthreshold, % della soglia di superamento",
    wait="Seconds Before Getting Answer, cat_secondsbeforegettinganswer, "
    "Secondi prima di ricevere la risposta",
)
_OF_A_TYPE = (
    "operator",
    "operation",
    "outcome",
    "position",
    "attachments",
    "payload",
    "instructions",
    "greet",
)
TELLING = frozenset(label for role in _OF_A_TYPE for label in COLUMNS[role][:-1])
"""The headers whose meaning a plain table of questions would lose."""


def _choice(**labels: str) -> Callable[[str], str]:
    """A reader of one choice column. The choices are numbered from 1, in the order given."""
    choices = {label: value for value, known in vocabulary(**labels).items() for label in known}
    numbers = {str(number): value for number, value in enumerate(labels, 1)}
    shown = [known.split(",")[0] for known in labels.values()]
    return lambda cell: numbers.get(cell.removesuffix(".0")) or cells.read_choice(cell, choices, shown)


def _grade(cell: str) -> int:
    names = ("needsimprovement", "weak", "acceptable", "strong", "exemplary")
    choices = {key: n for n, name in enumerate(names, 1) for key in (str(n), name, f"{n}{name}")}
    return cells.read_choice(cell.removesuffix(".0"), choices, "12345")


def _names(cell: str) -> list[str]:
    return [name for name in map(str.strip, cell.split(",")) if normal(name)]


def _threshold(cell: str) -> float:
    number = cells.read_number(cell)
    return cells.read_score(cell) if number != 1 else number


READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(
        ("set", "name", "parent", "conversation", "question", "rubric", "expected", "instructions"), str
    ),
    **dict.fromkeys(("critical", "greet"), cells.read_yes_or_no),
    **dict.fromkeys(("order", "position", "wait"), cells.read_whole_number),
    **dict.fromkeys(("attachments", "variables", "payload"), cells.read_data),
    **dict.fromkeys(("topic", "tools"), _names),
    "pass_grade": _grade,
    "threshold": _threshold,
    "type": _choice(
        response="Response Match, Corrispondenze delle risposte, Corrispondenza delle risposte",
        topic="Topic Match, Corrispondenza dell'argomento",
        attachments="Attachments, Attachments Adaptive Cards etc., Attachments Adaptive Cards, "
        "Attachments such as Adaptive Cards, Allegati, Allegati come Schede adattive",
        generative="Generative Answers, Generative Answer, Risposte generative",
        multi_turn="Multi-turn, Elementi con più turni",
        plan="Plan Validation, Convalida del piano",
    ),
    "operator": _choice(
        equals="Equals, Equal, Uguale a",
        not_equals="Does not equal, Doesn't equal",
        contains="Contains, Contiene",
        not_contains="Does not contain, Doesn't contain, Non contiene",
        starts_with="Begins with, Inizia con",
        not_starts_with="Does not begin with, Doesn't begin with, Non inizia con",
        ends_with="Ends with, Termina con",
        not_ends_with="Does not end with, Doesn't end with, Non termina con",
        not_empty="Contains data, Contiene dati",
        judge="AI Validation",
    ),
    "operation": _choice(compare="Comparison Operator", judge="AI Validation", invoke="Invoke Actions"),
    "outcome": _choice(
        answered="Answered, Risposto",
        not_answered="Not Answered, Non Risposto",
        moderated="Moderated, Moderato",
        no_search_results="No Search Results, Nessun risultato della ricerca",
    ),
}
