import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sturdymt.data.demo.corpus import generate
from sturdymt.inference.limits import split_long
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.bpe import Bpe
from sturdymt_models.segmentation.symbols import EOS, NEVER_OUTPUT
from sturdymt_models.text import normalise

MARKUP = "<s> </s> <unk> <end> <denoise> <0x41> @@ NA ${x} <script> =1+1 a\u2581b"
LINES = [line for pair in generate({"train": 200})["train"] for line in pair.values()]
BPE = Bpe.learn(LINES + [MARKUP] * 200, 600)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufdd0")))
@example(MARKUP)
def test_any_text_survives_and_stays_text(text):
    (ids,) = BPE.encode([text])
    assert BPE.decode([ids]) == [normalise(text)]
    assert not {*ids} & {*NEVER_OUTPUT, EOS}


def test_saved_forms_give_the_same_input():
    assert (
        len({tuple(row) for row in BPE.encode(["Der Bär", "Der Ba\u0308r \t", " Der\u00a0 Bär", "Der\u2028Bär"])}) == 1
    )


def test_a_spelt_line_break_stays_within_the_line():
    assert BPE.decode([[BPE.pieces.index(piece) for piece in ("<0x61>", "<0x0A>", "<0x62>")]]) == ["a b"]


def test_too_small_a_vocabulary_names_the_size_that_fits():
    with pytest.raises(UserError, match=r"segmentation.size=300 .* at least 4\d\d"):
        Bpe.learn(["".join(map(chr, range(0x4E00, 0x4EC8)))], 300)


@given(st.lists(st.sampled_from(["Der Hund", "schläft.", "x" * 30, "猫。"]), max_size=20), st.integers(8, 20))
def test_a_long_line_is_split_and_never_cut(parts, limit):
    (ids,) = BPE.encode([" ".join(parts)])
    segments = list(split_long(ids, limit, BPE))
    assert [token for segment in segments for token in segment] == ids
    assert all(1 <= len(segment) <= limit for segment in segments)


def test_a_long_line_is_split_into_its_sentences():
    (ids,) = BPE.encode([" ".join(LINES[:12])])
    assert BPE.decode(list(split_long(ids, 64, BPE))) == LINES[:12]
