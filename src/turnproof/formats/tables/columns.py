"""Recognising a column's role, such as question or expected response, from its header."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from turnproof.turns.actions import ACTION_COLUMNS

Vocabulary = Mapping[str, Sequence[str]]
"""From each role to its headers, normalised, the surest first."""

_REMARK = re.compile(r"(?<=\S)\s*\([^()]*\)\W*$")


def normal(label: str) -> str:
    """A header or a choice without its letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", label).casefold()))


def header_key(header: str) -> str:
    """A normalised header, less a closing remark such as "(optional)"."""
    return normal(_REMARK.sub("", header[:200]))


def vocabulary(**roles: str) -> dict[str, list[str]]:
    """A vocabulary from lists that are parted by commas. A role's own name is always understood."""
    return {role: [*map(normal, labels.split(",")), normal(role)] for role, labels in roles.items()}


QUESTIONS = vocabulary(
    question="question, ask, test question, user question, prompt, user prompt, test prompt, "
    "test utterance, utterance, user utterance, user input, input, input text, test input, query, "
    "user query, user message, questions, prompts, pregunta, preguntas, pergunta, perguntas, questão, "
    "domanda, domande, вопрос, вопросы, запрос, 質問, 質問文, プロンプト, frage, vraag",
    expected="expected response, expected, expected answer, expected output, expected reply, "
    "reference answer, reference response, ground truth, ideal answer, correct answer, gold answer, "
    "golden answer, expected behavior, expected behaviour, expected result, expected responses, "
    "expected agent response, expected bot response, expected answers, expected response text, "
    "expected answer text, sample answer, target answer, ground truths, ground truth answer, truth, ideal, "
    "ideal response, ideal output, gold response, golden response, correct response, reference output, "
    "respuesta esperada, respuesta prevista, resposta esperada, "
    "risposta prevista, risposta attesa, ожидаемый ответ, ожидаемый отклик, 予想される応答, "
    "期待される応答, 期待される回答, 想定される応答, 想定回答, sollantwort, erwartete antwort, "
    "réponse attendue, verwacht antwoord",
    response="actual response, agent response, actual answer, actual output, actual reply, bot response, "
    "actual, response, reply, output, respuesta real, respuesta del agente, resposta real, "
    "resposta do agente, risposta effettiva, risposta dell'agente, фактический ответ, ответ агента, "
    "実際の応答, エージェントの応答",
    answer="answer, answers, respuesta, resposta, risposta, ответ, 回答, 応答, antwort, réponse, antwoord",
    method="test method type, testing method, test method, test methods, method, methods, "
    "evaluation method, método de prueba, método de pruebas, tipo de método de prueba, método, "
    "método de teste, tipo de método de teste, metodo di test, metodo di prova, tipo di metodo di test, "
    "метод тестирования, метод проверки, метод теста, тип метода тестирования, метод, テスト方法, "
    "テストメソッド, テスト方法の種類, testmethode",
    pass_score="passing score, pass score, threshold, pass threshold, puntuación de aprobación, "
    "puntuación para aprobar, puntuación mínima, pontuação de aprovação, pontuação mínima, "
    "punteggio di superamento, punteggio minimo, проходной балл, проходная оценка, 合格スコア, 合格点",
    conversation="conversation number, conversation no, conversation, número de conversación, "
    "número da conversa, número de conversa, numero conversazione, numero di conversazione, номер беседы, "
    "номер разговора, номер диалога, 会話番号",
    conversation_id="conversation id",
    turn="turn, turn number",
    name="case, case name, test case, test case name, test name, name",
    tags="tags, tag, category",
    checks="checks, check",
    keywords="expected keywords, keywords, palabras clave, palavras-chave, parole chiave, ключевые слова, "
    "キーワード",
    topic="expected topic, expected topic name",
    tools="expected tools, expected tool, expected tool calls",
    attach="attach",
)

DATA_SETS = vocabulary(
    context="retrieval context, retrieved contexts, retrieved context, retrieved passages, "
    "retrieved documents, contexts, context",
    tools_called="tools called, tool calls",
    expected_facts="expected facts, key facts, required facts",
    not_expected="not expected, must not, should not",
    expected_sources="expected sources, expected source, expected citations, expected citation, "
    "expected documents, source documents",
    must_contain="must contain, must include, should contain, expect contains, expected contains",
    must_not_contain="must not contain, must not include, should not contain, expect not contains, "
    "not contains, forbidden keywords, forbidden words, forbidden terms, forbidden phrases",
    expectations="expectations",
    reference_tool_calls="reference tool calls",
    reference_topics="reference topics",
    rubrics="rubrics",
)
"""The further columns of evaluation data sets, which `tables/expectations.py` reads."""

MESSAGE_LISTS = ("messages", "turns", "conversation", "conversations")
"""The headers of a column that may hold a whole conversation in each cell."""

OWN = QUESTIONS | vocabulary(
    critical="critical",
    **{each.role: each.title.lower() for each in ACTION_COLUMNS if each.role not in QUESTIONS},
    attached_data="attached data",
    wait="wait",
    each="each",
    capture="capture",
    wordings="wordings",
    typos="typos",
    paraphrases="paraphrases",
    written="written paraphrases",
    written_for="paraphrases of",
    turn_name="turn name",
    turn_greet="turn greet",
    turn_variables="turn variables",
    case_checks="case checks",
    greet="greet",
    variables="variables",
    source="source",
    known_issue="known issue",
    skip="skip",
    profile="profile",
    id="case id",
)
"""Turnproof's own layout. In other tables these headers could mean anything."""

KIT_QUESTION = ("testutterance", "cattestutterance", "espressioneditest")
KIT_TYPE = ("testtype", "cattesttypecode", "tipoditest")
_QUESTION_KEYS = frozenset((*QUESTIONS["question"], "conversation", *KIT_QUESTION))
_KNOWN_KEYS = _QUESTION_KEYS.union(*QUESTIONS.values(), KIT_TYPE)
_EXPECTATION = re.compile(r"expect|groundtruth|^(?:gold|ideal|reference|target$|assert|must)")
_PROMPTFOO_HEADER = re.compile(r"\s*__expected\w*\s*")


def names_question(header: str) -> bool:
    """Whether a column of this name holds what the user says."""
    return header_key(header) in _QUESTION_KEYS


def names_expected(header: str) -> bool:
    """Whether a column of this name holds the expected response."""
    return header_key(header) in QUESTIONS["expected"]


def names_known_column(header: str) -> bool:
    """Whether a column of this name has a role in a table of questions."""
    return header_key(header) in _KNOWN_KEYS


def looks_like_expectation(header: str) -> bool:
    """Whether a column of this name probably says what a reply must be like."""
    return bool(_EXPECTATION.search(header_key(header)))


def is_promptfoo_header(cells: Sequence[str]) -> bool:
    """Whether a row heads promptfoo's tests, whose assertions stand under `__expected`."""
    return any(map(_PROMPTFOO_HEADER.fullmatch, cells))


def is_botium_header(cells: Sequence[str]) -> bool:
    """Whether a row heads Botium's convos. They have no column of questions."""
    match [header_key(cell) for cell in cells if cell.strip()]:
        case ["user" | "me", "bot"] | ["bot", "user" | "me"]:
            return True
        case [name, "user" | "me", "bot"]:
            return not (name in _QUESTION_KEYS or looks_like_expectation(name))
        case keys:
            return _QUESTION_KEYS.isdisjoint(keys) and {"conversationid", "sender", "text"} <= set(keys)


def header_likeness(cells: Sequence[str], mapping: Mapping[str, str]) -> int:
    """0 for a row that is no header, 1 for one that only names the question, 2 for one that names more."""
    keys = {header_key(cell) for cell in cells if cell}
    mapped = {header_key(header) for header in mapping.values()}
    asks = _QUESTION_KEYS | mapped if "question" in mapping else _QUESTION_KEYS
    if is_promptfoo_header(cells):
        return 2
    if keys.isdisjoint(asks):
        return 2 if is_botium_header(cells) or keys >= {"scenario", "turns"} else 0
    return min(2, len(keys & (mapped | _KNOWN_KEYS)))


def column_letter(index: int) -> str:
    """A column's name in a spreadsheet: A, B, … AA."""
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def column_number(letters: bytes) -> int:
    """A column's number from 1."""
    return sum((letter - 64) * int(26**place) for place, letter in enumerate(reversed(letters)))
