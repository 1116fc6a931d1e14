import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdymt.data.noise_lists import published_lexicon
from sturdymt.data.reader import read_lines
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import make_kind
from sturdymt_models.noise.lexicon import Lexicon
from sturdymt_models.noise.noiser import word_noiser


def nfd(text):
    return unicodedata.normalize("NFD", text)


def outcomes(name, word, lang="en", errors=()):
    misspell = make_kind(name, lang, Lexicon.parse(errors)).prepare(word)
    return {misspell(draw) for draw in range(500)} if misspell else set()


def folded(lexicon):
    return {(word.casefold(), error.casefold()) for word, error in lexicon.pairs()}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("the", set()),
        ("Word", {"Wrod"}),
        ("house", {"huose", "hosue"}),
        ("look", set()),
        ("hello", {"hlelo"}),
        ("don't", {"dno't"}),
        (nfd("grün"), {nfd("gürn")}),
        (nfd("für"), set()),
        ("aü" + nfd("üa"), set()),
    ],
)
def test_swap_exchanges_two_different_inner_letters(word, expected):
    assert outcomes("swap", word) == expected


@pytest.mark.parametrize(
    ("lang", "letter", "expected"),
    [
        ("en", "g", "tyfhvb"),
        ("en", "Q", "WA"),
        ("es", "z", "asx"),
        ("de", "z", "tugh"),
        ("de-AT", nfd("Ü"), "PÖÄ"),
        ("cs", "p", "ol"),
        ("fr", "a", "zq"),
        ("de", "ß", ""),
        ("ru", "ж", ""),
    ],
)
def test_key_takes_a_neighbour_on_the_language_s_keyboard(lang, letter, expected):
    assert outcomes("key", letter, lang) == set(expected)


def test_key_replaces_one_letter_and_keeps_accents_on_the_others():
    assert outcomes("key", nfd("Qép")) == {nfd(word) for word in ("Wép", "Aép", "Qéo", "Qél")}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("über", {"uber", "ueber"}),
        ("Über", {"Uber", "Ueber"}),
        (nfd("ÜBER"), {"UBER", "UEBER"}),
        ("I", {"Eye"}),
        ("don’t", {"dont"}),
        ("Strasse", {"Straße"}),
        ("STRASSE", set()),
        ("unter", set()),
    ],
)
def test_natural_keeps_capitalisation(word, expected):
    assert outcomes("natural", word, errors=["Über Uber ueber", "i eye", "don't dont", "strasse straße"]) == expected


def test_bad_kinds_are_refused():
    with pytest.raises(UserError, match="Did you mean 'swap'"):
        make_kind("swop", "en")
    with pytest.raises(UserError, match="no errors"):
        make_kind("natural", "en", Lexicon.parse([]))


def test_the_names_of_the_kinds_load_without_numpy_or_regex():
    check = "import sys, sturdymt_models.noise.kinds; assert not {'numpy', 'regex'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_parse_merges_head_words_and_drops_non_errors():
    lexicon = Lexicon.parse(["the teh the", "", "The\thte  teh ", "Haus haus", f"{nfd('für')} fur für"])
    assert list(lexicon.lines()) == ["für fur", "the hte teh"]
    assert lexicon.variants("“THE,”") == ("hte", "teh")


def test_parse_names_a_line_without_variants():
    with pytest.raises(UserError, match=r"Line 2 .* 'and,adn'"):
        Lexicon.parse(["the teh", "and,adn"])


def test_split_shares_variants_and_balances_the_other_words():
    lexicon = Lexicon.parse(["a a1 a2", "b b1", "c c1", "d d1"])
    seen, unseen = lexicon.split(iter(["a a a a a a b b b B.", "c c (d d"]))
    assert [line.split()[0] for line in seen.lines()] == ["a", "b"]
    assert [line.split()[0] for line in unseen.lines()] == ["a", "c", "d"]


@given(st.lists(st.lists(st.text("aAsßü\u0308", min_size=1, max_size=3), min_size=2, max_size=4).map(" ".join)))
def test_any_list_round_trips_and_splits_without_leaks(lines):
    lexicon = Lexicon.parse(lines)
    assert list(Lexicon.parse(lexicon.lines()).pairs()) == list(lexicon.pairs())
    seen, unseen = lexicon.split(lines)
    assert not folded(seen) & folded(unseen)
    assert sorted([*seen.pairs(), *unseen.pairs()]) == list(lexicon.pairs())
    assert list(Lexicon.parse(reversed(lines)).split(reversed(lines))[0].lines()) == list(seen.lines())


def test_one_error_cannot_reach_both_sides_through_sharp_s():
    seen, unseen = Lexicon.parse(["daß das", "dass das"]).split(["daß dass"])
    assert not folded(seen) & folded(unseen)


def test_each_half_of_the_german_list_reaches_the_highest_test_rate(mirror):
    text = {
        split: list(read_lines(next((mirror / "multi30k").glob(f"{split}.de*"))))
        for split in ("train", "val", "test_2016_flickr")
    }
    seen, unseen = published_lexicon("de").split(text["train"])
    assert not folded(seen) & folded(unseen)
    for half in (seen, unseen):
        for split, lines in text.items():
            noiser = word_noiser(make_kind("natural", "de", half), lines, 1, seed=1)
            assert noiser.changeable / noiser.words == pytest.approx(0.36, abs=0.005 if split == "train" else 0.01)
