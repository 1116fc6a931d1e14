import subprocess
import sys
import unicodedata
from string import ascii_lowercase, ascii_uppercase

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
    misspell = make_kind(name, lang, Lexicon.parse(errors)).kinds[0].prepare(word)
    return {misspell(draw) for draw in range(500)} if misspell else set()


def results(name, line, lang="en", protect=True):
    """All that can become of a line at rate 1, each with its originals."""
    return set(word_noiser(make_kind(name, lang, protect=protect), [line], 1, seed=1)([line] * 300, range(300)))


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


@pytest.mark.parametrize(
    ("name", "word", "expected"),
    [
        ("mid", "the", ""),
        ("mid", "look", ""),
        ("mid", "House", "Hosue Huose Husoe Hsoue Hsuoe"),
        ("mid", "hello", "hlelo hlleo"),
        ("mid", "don't", "dno't"),
        ("mid", nfd("grün"), nfd("gürn")),
        ("rand", "a", ""),
        ("rand", "ü" + nfd("ü"), ""),
        ("rand", "The", "Teh hTe heT eTh ehT"),
        ("rand", "I'm", "m'I"),
        ("delete", "a", ""),
        ("delete", nfd("é"), ""),
        ("delete", "too", "oo to"),
        ("delete", "it's", "t's i's it'"),
        ("delete", nfd("für"), nfd("ür fr fü")),
        ("case", "house", "HOUSE"),
        ("case", "HOUSE", "house"),
        ("case", "Straße", "STRASSE straße"),
        ("case", "שלום", ""),
        ("diacritics", "house", ""),
        ("diacritics", "Straße", ""),
        ("diacritics", "Žluťoučký", "Zlutoucky"),
        ("diacritics", nfd("Việt"), "Viet"),
        ("diacritics", "Łódź", "Lodz"),
        ("diacritics", "κόσμος", "κοσμος"),
        ("diacritics", "ёлочный", "елочный"),
        ("diacritics", "שָׁלוֹם", "שלום"),
        ("diacritics", "हिन्दी", ""),
        ("diacritics", nfd("ガ한"), ""),
    ],
)
def test_what_a_kind_can_make_of_a_word(name, word, expected):
    assert outcomes(name, word) == set(expected.split())


def test_a_long_word_is_shuffled_to_its_end():
    shuffled = outcomes("rand", ascii_lowercase)
    assert {"".join(sorted(word)) for word in shuffled} == {ascii_lowercase}
    assert {word[-1] for word in shuffled} == {word[0] for word in shuffled} == set(ascii_lowercase)


def test_turkish_keeps_its_dots_in_either_case():
    assert outcomes("case", "Iğdırİli", "tr") == {"IĞDIRİLİ", "ığdırili"}


@pytest.mark.parametrize(
    ("word", "patterns", "letters"),
    [
        ("I", "I_", ascii_lowercase),
        ("Of", "O_f Of_", ascii_lowercase),
        ("I'M", "I_'M I'M_", ascii_uppercase),
        (nfd("é"), nfd("é_"), ascii_lowercase),
        ("я", "я_", "абвгдежзиклмнопрстуфхцчш"),
    ],
)
def test_insert_adds_a_letter_of_the_word_s_script_and_case(word, patterns, letters):
    assert outcomes("insert", word) == {form.replace("_", new) for form in patterns.split() for new in letters}


def test_substitute_keeps_each_letter_s_case():
    expected = {f"{new}é" for new in ascii_uppercase if new != "N"} | {f"N{new}" for new in ascii_lowercase}
    assert outcomes("substitute", nfd("Né")) == set(map(nfd, expected))


@pytest.mark.parametrize("name", ["insert", "substitute"])
@pytest.mark.parametrize("word", ["Да", "ΩΣ", "של", "من", "कम", "한글", "ทา", "かな", "公园", "Աս", "სა"])
def test_new_letters_are_of_the_word_s_script(name, word):
    letters = set("".join(outcomes(name, word)))
    assert len(letters) > 10 and all(map(str.isalpha, letters))
    assert {unicodedata.name(letter).split()[0] for letter in letters} == {unicodedata.name(word[0]).split()[0]}


@pytest.mark.parametrize(
    ("line", "lang", "text", "originals"),
    [
        ("“Well, don't re-use it!”", "en", "Well dont reuse it", ("“Well,", "don't", "re-use", "it!”")),
        ("Bonjour , ami !", "fr", "Bonjour  ami ", (",", "!")),
        ("... ?", "en", "... ", ("?",)),
        ("3.14, *this* [that] & 50%.", "en", "3.14, *this* [that] & 50%.", ()),
        ("你好，世界。", "zh", "你好世界", ("，", "。")),
    ],
)
def test_punctuation_is_lost_and_the_corrections_hold_it(line, lang, text, originals):
    assert results("punctuation", line, lang) == {(text, originals)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dog.", {"d og.": ("dog",), "do g.": ("dog",)}),
        (nfd("é'où"), {nfd("é'o ù"): (nfd("é'où"),)}),
        ("A, b c", {"A,b c": ("A", "b")}),
        ("a b c d", {"ab cd": ("a", "b", "c", "d")}),
        ("to go", {"togo": ("to", "go"), "t o g o": ("to", "go")}),
        ("a\tb  c\xa0d 4 e \u0301f", {"a\tb  c\xa0d 4 e \u0301f": ()}),
    ],
)
def test_a_split_counts_one_word_and_a_merge_two(line, expected):
    assert results("spacing", line) == set(expected.items())


def test_delete_in_text_without_spaces_spares_the_first_character():
    assert results("delete", "好", "zh") == {("好", ())}
    assert results("delete+punctuation", "你好。", "zh") == {("你", ("好", "。"))}


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("key", "(50)", ["(40)", "(60)", "(59)"]),
        ("swap", "1984", ["1894"]),
        ("substitute", "7", list("012345689")),
        ("case", "<a href> me@x.org ${x}", ["<A HREF> ME@X.ORG ${X}"]),
        ("punctuation", "3.14", ["314"]),
    ],
)
def test_without_protection_numbers_addresses_and_markup_change(name, line, expected):
    assert {noisy.text for noisy in results(name, line, protect=False)} == set(expected)
    assert results(name, line) == {(line, ())}


def test_bad_kinds_are_refused():
    with pytest.raises(UserError, match="Did you mean 'swap'"):
        make_kind("swop", "en")
    with pytest.raises(UserError, match="no errors"):
        make_kind("natural", "en", Lexicon.parse([]))


def test_the_names_of_the_kinds_load_without_numpy_or_regex():
    check = "import sys, sturdymt_models.noise.mixtures; assert not {'numpy', 'regex'} & set(sys.modules)"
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
