import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sturdymt.data.demo.corpus import generate
from sturdymt.inference.limits import split_long
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation import bpe, counting
from sturdymt_models.segmentation.bpe import Bpe, Characters
from sturdymt_models.segmentation.symbols import EOS, NEVER_OUTPUT, SPACE, UNK
from sturdymt_models.segmentation.words import Words
from sturdymt_models.text import normalise

MARKUP = "<s> </s> <unk> <end> <denoise> <0x41> @@ NA ${x} <script> =1+1 a\u2581b"
LINES = [line for pair in generate({"train": 200})["train"] for line in pair.values()]
BPE = Bpe.learn([LINES, [MARKUP] * 200], 600)
CHARACTERS, WORDS = (kind.learn([LINES, [MARKUP] * 200], 600) for kind in (Characters, Words))
EACH = pytest.mark.parametrize("segmenter", [BPE, CHARACTERS, WORDS], ids=["bpe", "char", "word"])
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\ufdd0\0") | st.sampled_from(" .,„a猫"))


@pytest.mark.parametrize("segmenter", [BPE, CHARACTERS], ids=["bpe", "char"])
@given(TEXTS)
@example(MARKUP)
def test_any_text_survives_and_stays_text(segmenter, text):
    (ids,) = segmenter.encode([text])
    assert segmenter.decode([ids]) == [normalise(text)]
    assert not {*ids} & {*NEVER_OUTPUT, EOS}


@pytest.mark.parametrize("segmenter", [BPE, CHARACTERS], ids=["bpe", "char"])
@given(st.lists(TEXTS.map(lambda text: text.replace("\u2581", "")) | st.sampled_from(LINES), max_size=4))
def test_remembered_words_give_the_pieces_of_sentencepiece(segmenter, lines):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bpe, "KNOWN_CHARACTERS", 200)  # so it also forgets
        assert segmenter.encode(lines) == [segmenter._processor.encode(normalise(line)) for line in lines]


@given(TEXTS)
@example(MARKUP)
def test_words_that_were_learnt_survive_but_for_their_spaces(text):
    words = Words.learn([[text, text]], 1000)
    (ids,) = words.encode([text])
    assert words.decode([ids])[0].replace(" ", "") == normalise(text).replace(" ", "")
    assert not {*ids} & {*NEVER_OUTPUT, EOS}


def test_a_word_is_the_same_beside_any_punctuation_and_a_rare_one_is_unknown():
    words = Words.learn([["Der „Hund“, der bellt."] * 2, ["Der Kater"]], 100)
    (ids,) = words.encode(["„Hund“, Hund Kater Hnud."])
    assert [words.pieces[token] for token in ids] == ["„", "Hund", "“", ",", "Hund", "<unk>", "<unk>", "."]
    assert Words.learn([["T-Shirt's 3.5,1 m.猫"]] * 2, 9).pieces[5:] == [".", "3.5,1", "T-Shirt's", "m", "猫"]
    assert Words.learn([["a a a b b c c c c"]], 2).encode(["a b c"]) == [[6, UNK, 5]]


def test_each_character_is_a_token_and_a_space_opens_each_word():
    (ids,) = CHARACTERS.encode(["Der Bär"])
    assert [CHARACTERS.pieces[token] for token in ids] == list("▁Der▁Bär")
    assert ids[0] == ids[4] == SPACE


@EACH
def test_a_saved_segmenter_is_the_same(segmenter, tmp_path):
    segmenter.save(tmp_path)
    assert type(segmenter).load(tmp_path).encode([*LINES, MARKUP]) == segmenter.encode([*LINES, MARKUP])


def test_counting_keeps_the_frequent_words_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(counting, "LEAST_KEPT", 3)
    counts = counting.count_words([(f"the rare{number} cat" for number in range(25_000)), ["猫在睡觉"]], 0)
    assert (len(counts), counts["the"], counts["cat"], counts["猫在睡觉"]) == (4, 25_000, 25_000, 1)


def test_saved_forms_give_the_same_input():
    assert (
        len({tuple(row) for row in BPE.encode(["Der Bär", "Der Ba\u0308r \t", " Der\u00a0 Bär", "Der\u2028Bär"])}) == 1
    )


def test_a_spelt_line_break_stays_within_the_line():
    assert BPE.decode([[BPE.pieces.index(piece) for piece in ("<0x61>", "<0x0A>", "<0x62>")]]) == ["a b"]


def test_too_small_a_vocabulary_names_the_size_that_fits():
    with pytest.raises(UserError, match=r"segmentation.size=300 .* at least 4\d\d"):
        Bpe.learn([["".join(map(chr, range(0x4E00, 0x4EC8)))]], 300)


@EACH
@given(st.lists(st.sampled_from(["Der Hund", "schläft.", "x" * 30, "猫。"]), max_size=20), st.integers(8, 20))
def test_a_long_line_is_split_and_never_cut(segmenter, parts, limit):
    (ids,) = segmenter.encode([" ".join(parts)])
    segments = list(split_long(ids, limit, segmenter))
    assert [token for segment in segments for token in segment] == ids
    assert all(1 <= len(segment) <= limit for segment in segments)


@EACH
def test_a_long_line_is_split_into_its_sentences(segmenter):
    (ids,) = segmenter.encode([" ".join(LINES[:24])])
    assert list(split_long(ids, 128, segmenter)) == segmenter.encode(LINES[:24])
