"""Which language a text is in, to tell the model what to write in and to know when it was not measured."""

from functools import cache
from typing import Any

MEASURED = ("English", "Spanish", "Portuguese", "Italian")
# Among all the languages that the library knows, short Spanish is often taken for Galician, and the like.
_NAMES = {
    "ar": "Arabic", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek", "en": "English",
    "es": "Spanish", "fi": "Finnish", "fr": "French", "he": "Hebrew", "hi": "Hindi", "hu": "Hungarian",
    "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch", "pl": "Polish",
    "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sv": "Swedish", "th": "Thai", "tr": "Turkish",
    "uk": "Ukrainian", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
_FEWEST_BYTES = 20
_CHARACTERS_READ = 2000


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(_NAMES))
    return identifier


def language_of(text: str) -> str | None:
    """The language's name in English, or None if the text is too short to tell."""
    opening = text[:_CHARACTERS_READ].encode(errors="replace")
    return _NAMES[_identifier().classify(opening)[0]] if len(opening) >= _FEWEST_BYTES else None


def language_warning(text: str) -> str | None:
    """What to add to a reason if the text is in a language that the built-in judge was not measured on."""
    language = language_of(text)
    if language is None or language in MEASURED:
        return None
    return f"This seems to be {language}, on which the built-in judge was not measured."
