"""Word forms: English plurals and articles, German declension."""

from typing import NamedTuple

from sturdymt.data.demo.words import WEAK_NOUNS

# German tables have one column for each gender, and a last one that all plurals share.
COLUMNS = {"der": 0, "die": 1, "das": 2}
PLURAL = 3
DEFINITE_ARTICLES = {
    "nominative": ("der", "die", "das", "die"),
    "accusative": ("den", "die", "das", "die"),
    "dative": ("dem", "der", "dem", "den"),
}
STRONG_ENDINGS = {
    "nominative": ("er", "e", "es", "e"),
    "accusative": ("en", "e", "es", "e"),
    "dative": ("em", "er", "em", "en"),
}
WEAK_ENDINGS = {
    "nominative": ("e", "e", "e", "en"),
    "accusative": ("en", "e", "e", "en"),
    "dative": ("en", "en", "en", "en"),
}
EIN_WORDS = frozenset({"ein", "mein", "unser"})


class Noun(NamedTuple):
    english: tuple[str, str]  # singular, plural
    german: tuple[str, str]
    gender: int


class Verb(NamedTuple):
    english: tuple[str, str]  # third person singular, plural
    german: tuple[str, str]


def entries(word_list: str) -> list[list[str]]:
    return [entry.split() for entry in word_list.split(",")]


def nouns(word_list: str) -> list[Noun]:
    parsed = []
    for english, article, singular, plural in entries(word_list):
        word, _, irregular = english.partition("/")
        parsed.append(Noun((word, irregular or _with_s(word)), (singular, plural), COLUMNS[article]))
    return parsed


def verbs(word_list: str) -> list[Verb]:
    return [Verb((_with_s(english), english), (singular, plural)) for english, singular, plural in entries(word_list)]


def _with_s(word: str) -> str:
    if word.endswith(("s", "ch", "sh", "x")):
        return f"{word}es"
    if word.endswith("y") and word[-2] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}s"


def english_phrase(determiner: str, adjective: str | None, noun: Noun, plural: bool) -> str:
    rest = f"{adjective} {noun.english[plural]}" if adjective else noun.english[plural]
    return f"an {rest}" if determiner == "a" and rest[0] in "aeiou" else f"{determiner} {rest}"


def german_phrase(determiner: str, adjective: str | None, noun: Noun, plural: bool, case: str) -> str:
    """Decline a noun phrase from the stems of its determiner and adjective."""
    column = PLURAL if plural else noun.gender
    strong, ending = STRONG_ENDINGS[case][column], WEAK_ENDINGS[case][column]
    if determiner == "d":
        determiner = DEFINITE_ARTICLES[case][column]
    elif determiner in EIN_WORDS and case != "dative" and strong in ("er", "es"):
        ending = strong  # "ein" stays bare here, so the adjective shows the gender: ein alter Mann.
    else:
        determiner += strong

    word = noun.german[plural or (case != "nominative" and noun.german[0] in WEAK_NOUNS)]
    if plural and case == "dative" and not word.endswith(("n", "s")):
        word += "n"
    return f"{determiner} {adjective}{ending} {word}" if adjective else f"{determiner} {word}"
