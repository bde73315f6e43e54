"""Test methods, under all their names, as checks.

The names are Copilot Studio's, but any table of questions may use them in its method column.
"""

import re
from enum import StrEnum
from functools import lru_cache

from turnproof.formats.tables.columns import header_key, normal, vocabulary
from turnproof.model.errors import suggest
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote


class Method(StrEnum):
    """By the names that Studio uses internally."""

    QUALITY = "GeneralQuality"
    MEANING = "CompareMeaning"
    SIMILARITY = "TextSimilarity"
    EXACT = "ExactMatch"
    ANY_KEYWORD = "AnyKeywordMatch"
    ALL_KEYWORDS = "AllKeywordMatch"
    PARTIAL = "PartialMatch"
    TOOLS = "CapabilityUse"
    CUSTOM = "CustomLabels"
    SAFETY = "ContentSafety"


CHECK_OF = {
    Method.QUALITY: "quality",
    Method.MEANING: "meaning",
    Method.SIMILARITY: "similarity",
    Method.EXACT: "equals",
    Method.ANY_KEYWORD: "keywords",
    Method.ALL_KEYWORDS: "keywords",
    Method.PARTIAL: "keywords",
    Method.TOOLS: "tools",
    Method.CUSTOM: "judge",
    Method.SAFETY: "safety",
}
SCORED = frozenset((Method.MEANING, Method.SIMILARITY))
SELF_CONTAINED = SCORED | {Method.QUALITY, Method.EXACT, Method.SAFETY}
"""The methods that need nothing but a question and an expected response."""

_NAMES = vocabulary(
    GeneralQuality="General quality, Answer quality, quality, response quality, Calidad general, "
    "Calidad de la respuesta, Qualidade geral, Qualidade da resposta, Qualità generale, "
    "Qualità della risposta, Общее качество, Качество ответа, 一般的な品質, 全般的な品質, 回答の品質, "
    "Allgemeine Qualität, Qualité générale",
    CompareMeaning="Compare meaning, Meaning match, meaning, Semantic meaning, Semantic match, "
    "Comparación de significado, Comparar significado, Comparar el significado, Comparação de significado, "
    "Confronta significato, Confronta il significato, Confronto del significato, Confronto significato, "
    "Сравнение смысла, Сравнить смысл, Сравнение значения, Сравнение значений, Сравнить значение, "
    "意味の比較, 意味を比較, Bedeutung vergleichen",
    TextSimilarity="Text similarity, Text match, Similarity, Similitud, Similitud de texto, "
    "Similitud del texto, Similaridade, Similaridade de texto, Semelhança de texto, Somiglianza, "
    "Somiglianza del testo, Somiglianza testuale, Similarità, Similarità del testo, Сходство, "
    "Сходство текста, Сходство текстов, Текстовое сходство, Схожесть текста, テキストの類似性, "
    "テキストの類似度, 類似性, Textähnlichkeit",
    ExactMatch="Exact match, exact, equals, Coincidencia exacta, Correspondência exata, "
    "Corrispondenza esatta, Точное совпадение, Точное соответствие, 完全一致, Genaue Übereinstimmung",
    AnyKeywordMatch="Keyword match, Keyword match any, Keywords match, keywords, keyword, Contains any, "
    "Coincidencia de palabras clave, Coincidencia de palabra clave, Correspondência de palavra-chave, "
    "Correspondência de palavras-chave, Corrispondenza parole chiave, Corrispondenza di parole chiave, "
    "Corrispondenza delle parole chiave, Corrispondenza parola chiave, Совпадение ключевых слов, "
    "Совпадение по ключевым словам, Соответствие ключевых слов, Соответствие ключевым словам, "
    "Сопоставление ключевых слов, キーワードマッチ, キーワード一致, キーワードの一致",
    AllKeywordMatch="Keyword match all, All keywords, All keywords match, Contains all",
    PartialMatch="Partial match, contains, Coincidencia parcial, Correspondência parcial, "
    "Corrispondenza parziale, Частичное совпадение, 部分一致",
    CapabilityUse="Tool use, Tools use, Tool usage, tools, Capability use, Capability usage, "
    "Uso de herramientas, Uso de capacidades, Uso de ferramentas, Uso de recursos, Uso degli strumenti, "
    "Utilizzo degli strumenti, Использование инструментов, Использование возможностей, 能力の利用, "
    "ツールの使用",
    CustomLabels="Custom, Classification, Personalizado, Personalizzato, Пользовательский, Настраиваемый, "
    "カスタム",
    ContentSafety="Content safety, safety, Seguridad del contenido, Segurança de conteúdo, "
    "Sicurezza dei contenuti, Безопасность контента, コンテンツの安全性",
)
_BY_NAME = {name: Method(method) for method, names in _NAMES.items() for name in names}
_ALL = re.compile(r"\(\s*(?:(?:all|and|tod[ao]s|tutt[ei]|все|alle)\b|すべて|全て)", re.I)
_SHOWN = ("General quality", "Compare meaning", "Text similarity", "Exact match", "Keyword match", "Tool use")


def method_named(name: str) -> Method | None:
    """The method of this name. An unknown name is, in Studio's exports, that of a Custom method."""
    method = _BY_NAME.get(normal(name)) or _BY_NAME.get(header_key(name))
    return Method.ALL_KEYWORDS if method == Method.ANY_KEYWORD and _ALL.search(name) else method


@lru_cache(maxsize=256)
def read_methods(cell: str) -> tuple[Method, ...]:
    """The methods that a cell lists."""
    methods = []
    for name in filter(normal, [cell] if method_named(cell) else re.split(r"[,;|+&/\n、]| and ", cell)):
        if (method := method_named(name)) is None:
            raise ValueError(f"unknown test method {quote(name, 60)}. {suggest(name.strip(), _SHOWN)}")
        methods.append(method)
    return tuple(dict.fromkeys(methods))


def plain_check(method: Method, pass_score: float | None = None) -> CheckSpec:
    """The check for a method, with no keywords, tools or labels."""
    name = CHECK_OF[method]
    return {name: pass_score} if method in SCORED and pass_score is not None else name


def keyword_check(method: Method, text: str | None, *, at_spaces: bool = True) -> CheckSpec:
    """The check for the keywords in one cell."""
    from turnproof.checks.keywords import split_keywords, words_of_sentence

    if not text:
        return "keywords"
    if method != Method.PARTIAL and " AND " in text:
        text = text.replace(" AND ", " {and} ").replace(" OR ", " {or} ")
    joiners = {joiner.lower() for joiner in re.findall(r"(?i)\{(or|and)\}", text)}
    if len(joiners) > 1:
        raise ValueError(f"{quote(text, 60)} mixes {{or}} and {{and}}. Use one of them in a row.")
    if joiners or method == Method.PARTIAL:
        words = [word for word in map(str.strip, re.split(r"(?i)\{(?:or|and)\}", text)) if word]
    elif at_spaces and (words := words_of_sentence(text)):
        return {"keywords": {"all": words}}
    else:
        words = split_keywords(text, at_spaces=at_spaces)
    needs_all = joiners == {"and"} or (method == Method.ALL_KEYWORDS and not joiners)
    return {"keywords": {"all" if needs_all else "any": words}}
