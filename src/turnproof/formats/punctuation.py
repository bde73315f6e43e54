"""How questions and sentences end, in the languages that files come in."""

QUESTION_ENDS = ("?", "？", "؟", "か。")
SENTENCE_ENDS = (".", "!", "。", "！", *QUESTION_ENDS)
