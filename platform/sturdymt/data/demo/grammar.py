"""Draws one sentence in both languages.

    sentence = clause | adverb clause | clause conjunction clause
    clause   = subject verb [object] [prepositional phrase]

The constructions are few, so that a tiny model learns them in a few hundred steps.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from sturdymt.data.demo import words
from sturdymt.data.demo.inflection import Noun, english_phrase, entries, german_phrase, nouns, verbs

T = TypeVar("T")


class Pair(NamedTuple):
    en: str
    de: str


class Clause(NamedTuple):
    """German stays in parts, since the verb's place depends on the kind of sentence."""

    english: str
    subject: str
    verb: str
    rest: list[str]


class Category(NamedTuple):
    """Nouns, and the adjectives that make sense with them."""

    nouns: list[Noun]
    adjectives: list[list[str]]


PEOPLE = Category(nouns(words.PEOPLE), entries(words.LIVING_ADJECTIVES))
ANIMALS = Category(nouns(words.ANIMALS), entries(words.LIVING_ADJECTIVES))
THINGS = Category(nouns(words.THINGS), entries(words.THING_ADJECTIVES))
FOODS = Category(nouns(words.FOODS), entries(words.FOOD_ADJECTIVES))
PLACES = Category(nouns(words.PLACES), entries(words.PLACE_ADJECTIVES))

INTRANSITIVE = verbs(words.INTRANSITIVE_VERBS)
TRANSITIVE = [
    (verb, objects, case)
    for word_list, objects, case in (
        (words.VERBS_FOR_PEOPLE, PEOPLE, "accusative"),
        (words.DATIVE_VERBS, PEOPLE, "dative"),
        (words.VERBS_FOR_ANIMALS, ANIMALS, "accusative"),
        (words.VERBS_FOR_THINGS, THINGS, "accusative"),
        (words.VERBS_FOR_FOODS, FOODS, "accusative"),
    )
    for verb in verbs(word_list)
]


class Grammar:
    def __init__(self, uniform: Callable[[], float]) -> None:
        # Of the methods of random.Random, Python promises only random() to give the same numbers in every version.
        self._uniform = uniform

    def sentence(self) -> Pair:
        kind = self._uniform()
        main = self._clause(with_preposition=self._uniform() < (0.55 if kind < 0.75 else 0.15))
        english, german = main.english, [main.subject, main.verb, *main.rest]
        if kind < 0.25:  # The German verb stays second.
            adverb = Pair(*self._pick(words.ADVERBS))
            english, german = f"{adverb.en} {english}", [adverb.de, main.verb, main.subject, *main.rest]
        elif kind >= 0.75:  # The German verb goes last.
            conjunction = Pair(*self._pick(words.CONJUNCTIONS))
            second = self._clause(with_preposition=self._uniform() < 0.15)
            english += f" {conjunction.en} {second.english}"
            german[-1] += ","
            german += [conjunction.de, second.subject, *second.rest, second.verb]
        return Pair(_punctuated(english), _punctuated(" ".join(german)))

    def _clause(self, with_preposition: bool) -> Clause:
        rest = []
        if self._uniform() < 0.25:
            verb, subjects = self._pick(INTRANSITIVE), self._pick((PEOPLE, ANIMALS))
        else:
            (verb, objects, case), subjects = self._pick(TRANSITIVE), PEOPLE
            rest.append(self._noun_phrase(objects, case)[0])
        if with_preposition:
            rest.append(self._prepositional_phrase())
        subject, plural = self._noun_phrase(subjects, "nominative")
        english = " ".join([subject.en, verb.english[plural], *(phrase.en for phrase in rest)])
        return Clause(english, subject.de, verb.german[plural], [phrase.de for phrase in rest])

    def _prepositional_phrase(self) -> Pair:
        if self._uniform() < 0.65:
            (english, german), category, case = self._pick(words.PLACE_PREPOSITIONS), PLACES, "dative"
        else:
            (english, german, case), category = self._pick(words.PEOPLE_PREPOSITIONS), PEOPLE
        phrase, _ = self._noun_phrase(category, case)
        return Pair(f"{english} {phrase.en}", f"{german} {phrase.de}".replace("in dem ", "im "))

    def _noun_phrase(self, category: Category, case: str) -> tuple[Pair, bool]:
        """The phrase, and whether it is plural."""
        determiner, plural_determiner, stem = self._pick(words.DETERMINERS)
        plural = False
        if plural_determiner and self._uniform() < 0.35:
            determiner, plural = plural_determiner, True
        noun = self._pick(category.nouns)
        english, german = self._pick(category.adjectives) if self._uniform() < 0.45 else (None, None)
        phrase = Pair(
            english_phrase(determiner, english, noun, plural), german_phrase(stem, german, noun, plural, case)
        )
        return phrase, plural

    def _pick(self, options: Sequence[T]) -> T:
        return options[int(self._uniform() * len(options))]


def _punctuated(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
