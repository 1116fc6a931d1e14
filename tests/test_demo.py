import hashlib
import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sturdymt.data.demo import grammar, words
from sturdymt.data.demo.corpus import VERSION, generate
from sturdymt.data.demo.inflection import english_phrase, entries, german_phrase
from sturdymt_models.errors import UserError

SIZES = {"train": 12000, "dev": 200, "test": 300}
CATEGORIES = (grammar.PEOPLE, grammar.ANIMALS, grammar.THINGS, grammar.FOODS, grammar.PLACES)
NOUNS = {noun.english[0]: noun for category in CATEGORIES for noun in category.nouns}
VERBS = [*grammar.INTRANSITIVE, *(verb for verb, _, _ in grammar.TRANSITIVE)]
GERMAN_VERBS = {form for verb in VERBS for form in verb.german}


@pytest.fixture(scope="module")
def corpus():
    return generate(SIZES)


@pytest.fixture(scope="module")
def pairs(corpus):
    return [pair for split in corpus.values() for pair in split]


def test_the_version_names_the_content(corpus):
    """Cached results are keyed on VERSION: raise it with any change to this digest."""
    assert (VERSION, hashlib.sha256(json.dumps(corpus).encode()).hexdigest()[:16]) == (1, "b0d460d6db52f7ef")
    assert generate({"dev": 200}, seed=1)["dev"] != corpus["dev"]


def test_no_sentence_repeats_in_either_language(corpus, pairs):
    assert {name: len(split) for name, split in corpus.items()} == SIZES
    assert len({pair["en"] for pair in pairs}) == len({pair["de"] for pair in pairs}) == sum(SIZES.values())


@settings(max_examples=20)
@given(st.dictionaries(st.sampled_from(list(SIZES)), st.integers(0, 60)))
def test_a_split_depends_on_no_other(corpus, sizes):
    assert generate(sizes) == {name: corpus[name][:size] for name, size in sizes.items()}


def test_impossible_sizes_are_refused():
    with pytest.raises(UserError, match="Did you mean 'train'"):
        generate({"trian": 1})
    with pytest.raises(UserError, match="-1"):
        generate({"dev": -1})


def test_sentences_look_like_natural_text(pairs):
    for pair in pairs:
        assert re.fullmatch(r"[A-Z][a-z]*( [a-z]+){4,15}\.", pair["en"])
        assert re.fullmatch(r"[A-Z]\w+(,? \w+){4,15}\.", pair["de"])
        assert not re.search(r"(?i)\b(a [aeiou]|an [^aeiou])", pair["en"])
        assert " in dem " not in pair["de"]


def test_the_vocabulary_is_one_to_one():
    adjectives = {tuple(entry) for category in CATEGORIES for entry in category.adjectives}
    lexicon = [*adjectives, *words.ADVERBS, *((word.english[0], word.german[0]) for word in [*NOUNS.values(), *VERBS])]
    assert len({en for en, _ in lexicon}) == len({de.lower() for _, de in lexicon}) == len(lexicon) > 200
    assert {noun.german[0] for noun in NOUNS.values()} >= words.WEAK_NOUNS


def test_every_english_test_word_is_seen_often_in_training(corpus):
    seen = Counter(word for pair in corpus["train"] for word in re.findall(r"\w+", pair["en"].lower()))
    assert min(seen[word] for pair in corpus["test"] for word in re.findall(r"\w+", pair["en"].lower())) >= 10


@pytest.mark.parametrize(
    ("determiner", "noun", "plural", "nominative", "accusative", "dative"),
    [
        ("d", "man", False, "der alte Mann", "den alten Mann", "dem alten Mann"),
        ("d", "woman", False, "die alte Frau", "die alte Frau", "der alten Frau"),
        ("d", "house", False, "das alte Haus", "das alte Haus", "dem alten Haus"),
        ("d", "man", True, "die alten Männer", "die alten Männer", "den alten Männern"),
        ("ein", "dog", False, "ein alter Hund", "einen alten Hund", "einem alten Hund"),
        ("ein", "cat", False, "eine alte Katze", "eine alte Katze", "einer alten Katze"),
        ("mein", "book", False, "mein altes Buch", "mein altes Buch", "meinem alten Buch"),
        ("unser", "boy", False, "unser alter Junge", "unseren alten Jungen", "unserem alten Jungen"),
        ("unser", "camera", True, "unsere alten Kameras", "unsere alten Kameras", "unseren alten Kameras"),
        ("dies", "student", False, "dieser alte Student", "diesen alten Studenten", "diesem alten Studenten"),
        ("dies", "castle", False, "dieses alte Schloss", "dieses alte Schloss", "diesem alten Schloss"),
        ("dies", "garden", True, "diese alten Gärten", "diese alten Gärten", "diesen alten Gärten"),
    ],
)
def test_german_declension(determiner, noun, plural, nominative, accusative, dative):
    for case, expected in {"nominative": nominative, "accusative": accusative, "dative": dative}.items():
        assert german_phrase(determiner, "alt", NOUNS[noun], plural, case) == expected


def test_english_inflection():
    plurals = [english_phrase("the", None, NOUNS[noun], True) for noun in ("cherry", "monkey", "church", "child")]
    assert plurals == ["the cherries", "the monkeys", "the churches", "the children"]
    assert english_phrase("a", None, NOUNS["apple"], False) == "an apple"
    assert english_phrase("a", "sweet", NOUNS["apple"], False) == "a sweet apple"


def test_german_verbs_come_second_or_last(pairs):
    adverbs, conjunctions = dict(words.ADVERBS).values(), dict(words.CONJUNCTIONS).values()
    fronted = subordinate = 0
    for pair in pairs:
        main, _, second = (part.split() for part in pair["de"].removesuffix(".").partition(","))
        if main[0].lower() in adverbs:
            fronted += 1
            assert main[1] in GERMAN_VERBS
        if second:
            subordinate += 1
            assert second[0] in conjunctions
            assert [word for word in second if word in GERMAN_VERBS] == second[-1:]
    assert min(fronted, subordinate) > len(pairs) / 10


def test_verbs_agree_and_govern_their_case(pairs):
    """On the sentences whose words line up: those that start `The NOUN VERB`."""
    dative = {english for english, _, _ in entries(words.DATIVE_VERBS)}
    checked = Counter()
    for pair in pairs:
        english, german = pair["en"].removesuffix(".").split(), re.findall(r"\w+", pair["de"])
        verb = next((verb for verb in VERBS if english[2] in verb.english), None)
        if verb is None or english[0] != "The":
            continue
        plural = english[1] not in NOUNS
        assert (english[2], german[2]) == (verb.english[plural], verb.german[plural])
        if english[3] == "the" and english[4] in NOUNS:
            articles = ("dem", "der", "dem") if verb.english[1] in dative else ("den", "die", "das")
            assert german[3] == articles[NOUNS[english[4]].gender]
            checked[german[3]] += 1
    assert checked.keys() == {"dem", "der", "den", "die", "das"}


def test_prepositions_govern_their_case(pairs):
    text = " ".join(pair["de"] for pair in pairs)
    articles = r"(der|die|das|den|dem)\b"
    assert set(re.findall(rf"\b(?:für|ohne) {articles}", text)) == {"den", "die", "das"}
    assert set(re.findall(rf"\b(?:mit|in|hinter|neben) {articles}", text)) == {"dem", "der", "den"}
