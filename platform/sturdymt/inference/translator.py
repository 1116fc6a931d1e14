"""Raw text in, raw text out."""

from collections.abc import Sequence
from itertools import chain, groupby
from pathlib import Path

from safetensors import SafetensorError

from sturdymt.config.schema import Decoding
from sturdymt.inference.card import Card
from sturdymt.inference.decoders import Ctranslate2Decoder, Decoder, Rows, TorchDecoder
from sturdymt.inference.limits import output_limit, split_long
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.bpe import Bpe

BATCH_SENTENCES = 64


class Translator:
    def __init__(self, folder: Path, settings: Decoding, threads: int) -> None:
        self.card = Card.read(folder)
        try:
            self._bpe = Bpe.load(folder)
            if len(self._bpe) != self.card.vocabulary:
                raise RuntimeError("its vocabulary is damaged")
            self.decoder: Decoder = (
                TorchDecoder(folder, settings)
                if settings.decoder == "torch"
                else Ctranslate2Decoder(folder, self._bpe, settings, threads)
            )
        except (OSError, RuntimeError, SafetensorError) as error:
            raise UserError(f"The model in {folder} does not load: {error}. Copy its whole folder again.") from error

    def translate(self, lines: Sequence[str]) -> list[str]:
        """One line out for each line in. Blank stays blank, and a long line is split and rejoined."""
        segments = [
            [tuple(segment) for segment in split_long(tokens, self.card.max_tokens, self._bpe)]
            for tokens in self._bpe.encode(lines)
        ]
        # Longest first, so that no core is left alone with a slow batch at the end.
        distinct = sorted(dict.fromkeys(chain.from_iterable(segments)), key=len, reverse=True)
        batches: list[Rows] = []
        for _, group in groupby(distinct, key=lambda segment: output_limit(len(segment))):
            rows = [list(segment) for segment in group]
            batches += [rows[start : start + BATCH_SENTENCES] for start in range(0, len(rows), BATCH_SENTENCES)]
        texts = dict(zip(distinct, chain.from_iterable(map(self._bpe.decode, self.decoder(batches))), strict=True))
        return [" ".join(filter(None, (texts[segment] for segment in line))) for line in segments]
