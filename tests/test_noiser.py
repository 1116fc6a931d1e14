import random
import sys
from collections import Counter

import numpy as np
import pytest

from sturdymt_models.errors import UserError
from sturdymt_models.noise import editor
from sturdymt_models.noise.confusions import confusions
from sturdymt_models.noise.kinds import VERSION, make_kind
from sturdymt_models.noise.lexicon import Lexicon
from sturdymt_models.noise.noiser import NoisyLine, count_words, sentence_noiser, word_noiser

WORDS = ["The", "house", "stands,", "“green”", "gru\u0308n", "HOUSE!", "a", "42", "-", "well-known", "🐕"]
LEXICON = Lexicon.parse(["the teh hte", "house hous", "grün grun", "green grean"])
KEY = make_kind("key", "en")


def corpus(size, longest=12):
    rng = random.Random(size)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, longest))) for _ in range(size)]


def noised(kind, lines, rate, seed=1, epoch=0):
    return word_noiser(kind, iter(lines), rate, seed)(lines, range(len(lines)), epoch)


def changes(noisy):
    return sum(len(line.originals) for line in noisy)


def test_output_is_pinned_to_the_version():
    """Stored noisy sets are reused while VERSION stays, so a change here must raise it."""
    lines = ["The green house stands, well-known."]
    texts = [noised(make_kind(name, "en", LEXICON), lines, 0.4)[0].text for name in ("natural", "swap", "key")]
    assert (VERSION, texts) == (
        1,
        [
            "Teh grean house stands, well-known.",
            "The geren house satnds, well-known.",
            "The grwen house atands, well-known.",
        ],
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mid", "The geern café stadns, wklo-nelwn."),
        ("rand", "The egenr café stdnsa, wnwk-olnle."),
        ("insert", "The greuen café sktands, well-knowbn."),
        ("delete", "The gren café tands, well-knon."),
        ("substitute", "The grcen café ktands, well-knogn."),
        ("case", "The GREEN café STANDS, WELL-KNOWN."),
        ("spacing", "The greencafé s tands, well-known."),
        ("natural:2+swap+insert", "The grean café satnds, wlel-known."),
    ],
)
def test_the_other_kinds_are_pinned_too(name, expected):
    assert noised(make_kind(name, "en", LEXICON), ["The green café stands, well-known."], 0.6)[0].text == expected


@pytest.mark.parametrize(("size", "longest"), [(7, 12), (500, 1), (20_000, 12)])
@pytest.mark.parametrize("rate", [0.05, 0.3])
@pytest.mark.parametrize("name", ["natural", "swap", "key", "spacing", "natural:2+spacing+punctuation"])
def test_epoch_zero_hits_the_rate(name, rate, size, longest):
    lines = corpus(size, longest)
    noisy = noised(make_kind(name, "en", LEXICON), lines, rate)
    # The last change can be a merge, which takes two words.
    assert changes(noisy) == pytest.approx(rate * sum(map(count_words, lines)), abs=1.5 + ("spacing" in name))


@pytest.mark.parametrize("name", ["key", "spacing"])
def test_other_epochs_are_fresh_and_hit_the_rate_on_average(name):
    lines = corpus(1000)
    noiser = word_noiser(make_kind(name, "en"), lines, 0.2, seed=1)
    epochs = [noiser(lines, range(1000), epoch) for epoch in range(1, 11)]
    assert len({tuple(epoch) for epoch in epochs}) == 10
    assert np.mean([changes(epoch) for epoch in epochs]) / noiser.words == pytest.approx(0.2, abs=0.015)


def test_seeds_differ_and_are_not_shifted_epochs():
    lines = corpus(50)
    runs = [noised(KEY, lines, 1, seed, epoch) for seed, epoch in [(0, 0), (0, 1), (1, 0), (-1, 0), (2**70, 0)]]
    assert len({tuple(run) for run in runs}) == 5


def test_an_unreachable_rate_changes_every_word_that_can_change():
    kind = make_kind("natural", "en", LEXICON)
    for epoch in range(3):
        assert noised(kind, ["My “green” HOUSE!\tis 1 gru\u0308n", ""], 0.9, epoch=epoch) == [
            NoisyLine("My “grean” HOUS!\tis 1 grun", ("green", "HOUSE", "gru\u0308n")),
            NoisyLine("", ()),
        ]


@pytest.mark.parametrize("name", ["key", "spacing+punctuation"])
def test_the_word_cache_is_bounded_and_changes_nothing(monkeypatch, name):
    lines, kind = corpus(50), make_kind(name, "en")
    expected = noised(kind, lines, 0.3)
    monkeypatch.setattr(editor, "_CACHED_TOKENS", 3)
    noiser = word_noiser(kind, lines, 0.3, seed=1)
    assert noiser(lines, range(50)) == expected
    assert max(map(len, noiser.editor.edits)) <= 3


def test_words_end_at_every_character_that_normalise_treats_as_space():
    separators = [chr(code) for code in range(sys.maxunicode) if chr(code).isspace() and code != ord("\n")]
    line = "house".join(["", *separators, ""])
    assert noised(KEY, [line], 1)[0].originals == ("house",) * (len(separators) + 1)


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org/house?green=1 www.house.org house.com (green@house.org),",
        "3.14 1,000 21st A4 $house",
        "<s> </house> <unk> &amp; &house; @house #house house@@",
        "${house} {0} {house} %s %(house)s :house __house__",
        '<img alt="the green house" hidden >',
        "{{ green house }}",
        "👩\u200d👩\u200d👧 🇩🇪",
        "house" * 50,
    ],
)
def test_what_is_not_prose_is_left_alone(text):
    (noisy,) = noised(KEY, [f"before {text} after"], 1)
    assert noisy.originals == ("before", "after")
    assert f" {text} " in noisy.text


def test_comparison_signs_are_not_markup():
    assert noised(KEY, ["one < two and six > two"], 1)[0].originals == ("one", "two", "and", "six", "two")


def test_sentence_noise_changes_one_word_in_a_share_of_the_sentences():
    lines = ["the 42 green old house"] * 6000
    noisy = sentence_noiser(make_kind("natural", "en", LEXICON), 0.5, seed=1)(lines, range(6000))
    counts = Counter(line.originals for line in noisy)
    assert counts == pytest.approx({(): 3000, ("the",): 1000, ("green",): 1000, ("house",): 1000}, abs=100)


@pytest.mark.parametrize(("share", "expected"), [(0, [0, 0, 0, 0]), (1, [1, 0, 0, 1])])
def test_sentence_noise_at_its_extremes(share, expected):
    noisy = sentence_noiser(KEY, share, seed=1)(["a b c", "", "42", "1 house"], [5, 0, 9, 2])
    assert [len(line.originals) for line in noisy] == expected


@pytest.mark.parametrize("name", ["swap", "mid", "rand", "key", "substitute"])
def test_a_language_without_spaces_is_noised_by_character(name):
    lines = ["我们今天去公园散步，见https://例子.cn/中文。"] * 50
    assert count_words(lines[0], "zh") == 12
    noisy = noised(make_kind(name, "zh"), lines, 0.2)
    assert changes(noisy) == 120
    for line in noisy:
        assert line.text.endswith("https://例子.cn/中文。")
        differing = sum(old != new for old, new in zip(lines[0], line.text, strict=True))
        assert differing == len("".join(line.originals))


@pytest.mark.parametrize("rate", [-0.1, 10, float("nan")])
def test_impossible_rates_are_refused(rate):
    with pytest.raises(UserError, match="from 0 to 1"):
        word_noiser(KEY, [], rate, seed=1)
    with pytest.raises(UserError, match="from 0 to 1"):
        sentence_noiser(KEY, rate, seed=1)


def test_a_varied_rate_spreads_over_the_lines_and_keeps_its_mean():
    lines = [" ".join(["word"] * 200)] * 400
    noiser = word_noiser(make_kind("garble", "en"), lines, 0.3, seed=1)
    noiser.varied = True
    rates = sorted(len(line.originals) / 200 for line in noiser(lines, range(400)))
    assert [rates[40], sum(rates) / 400, rates[360]] == pytest.approx([0.06, 0.3, 0.54], abs=0.04)


def test_confuse_writes_common_words_that_are_spelt_alike():
    errors = confusions(["the cat sat"] * 9 + ["The hat, a catastrophe, 12 cats."])
    assert {"sat", "hat", "cats"} <= {*errors.variants("cat")} and "cat" not in errors.variants("cat")
    assert not errors.variants("catastrophe") and not errors.variants("12")
