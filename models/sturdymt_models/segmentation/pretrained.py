"""A Hugging Face tokeniser as a segmenter. Its ids follow our reserved ones."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Self

from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.symbols import SPELT
from sturdymt_models.text import normalise

OFFSET = len(SPELT)
FAMILIES = ("marian", "m2m_100", "mbart", "t5", "mt5")  # which we train, and decode with CTranslate2


class Frame(NamedTuple):
    """The pieces that a model expects round a sentence, such as a task's prefix or a language's code."""

    before: Sequence[str] = ()
    after: Sequence[str] = ()
    opening: Sequence[str] = ()  # of the target
    positions: int = 1 << 20  # the most that the decoder has


def transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise UserError("Hugging Face models need an extra. Install it with: pip install 'sturdymt[hf]'") from None
    transformers.utils.logging.set_tqdm_hook(lambda make, given, options: make(*given, **options | {"disable": True}))
    return transformers


def load_tokenizer(folder: Path, trusted: bool = False) -> Any:
    tokenizer = transformers().AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=trusted)
    # M2M100's vocabulary lists its languages only if its files happen to.
    if unlisted := [
        code for code in getattr(tokenizer, "lang_token_to_id", ()) if code not in tokenizer.added_tokens_encoder
    ]:
        tokenizer.add_tokens(unlisted, special_tokens=True)
    return tokenizer


class Tokenizer:
    FILE = "frame.json"

    def __init__(self, tokenizer: Any, frame: Frame, side: str = "text", lock: Any = None) -> None:
        if getattr(tokenizer, "separate_vocabs", False):
            raise UserError(
                "This Marian model has a vocabulary for each side, which is not supported. Use cmd: for it."
            )
        self.frame, self._tokenizer, self._side = frame, tokenizer, side
        self._lock = lock or Lock()  # a tokeniser changes its own state to switch sides
        known = {index: piece for piece, index in tokenizer.get_vocab().items()}
        self.pieces = [*SPELT, *(known.get(index, "") for index in range(max(known) + 1))]
        self._special = {*tokenizer.all_special_ids} - {tokenizer.unk_token_id}

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_tokenizer(folder), Frame(**json.loads((folder / cls.FILE).read_bytes())))

    @property
    def for_targets(self) -> Self:
        return type(self)(self._tokenizer, self.frame, "text_target", self._lock)

    def save(self, folder: Path) -> None:
        self._tokenizer.save_pretrained(folder)
        (folder / self.FILE).write_text(json.dumps(self.frame._asdict()))

    def __len__(self) -> int:
        return len(self.pieces)

    def ids(self, pieces: Sequence[str]) -> list[int]:
        return [OFFSET + index for index in self._tokenizer.convert_tokens_to_ids([*pieces])]

    def encode(self, lines: Iterable[str]) -> list[list[int]]:
        rows = self._encode([*map(normalise, lines)])
        return [[OFFSET + n for n in (row if self._special.isdisjoint(row) else self._as_text(row))] for row in rows]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        known = [[token - OFFSET for token in row if OFFSET <= token < len(self)] for row in rows]
        with self._lock:
            return [normalise(self._tokenizer.decode(row, skip_special_tokens=True)) for row in known]

    def starts_word(self, token: int) -> bool:
        return self.pieces[token].startswith(("▁", "Ġ"))

    def _encode(self, texts: list[str]) -> list[list[int]]:
        with self._lock:
            options = {"add_special_tokens": False, "verbose": False, "return_attention_mask": False}
            return self._tokenizer(**{self._side: texts}, **options)["input_ids"] if texts else []

    def _as_text(self, row: list[int]) -> list[int]:
        """A `</s>` or a language's code in the text must not steer the model."""
        halves = (((piece := self.pieces[OFFSET + n])[:1], piece[1:]) if n in self._special else () for n in row)
        return [m for n, both in zip(row, halves, strict=True) for ids in self._encode([*both]) or [[n]] for m in ids]
