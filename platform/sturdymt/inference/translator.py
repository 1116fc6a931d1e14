"""Raw text in, raw text out."""

import errno
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Self

from safetensors import SafetensorError

from sturdymt.config.schema import Decoding
from sturdymt.environment import keep_freed_memory
from sturdymt.inference.card import CONVERTED, CTRANSLATE2, Card, converts
from sturdymt.inference.decoders import Ctranslate2Decoder, Decoder, Rows, TorchDecoder, TransformersDecoder
from sturdymt.inference.limits import split_long
from sturdymt_models.errors import UserError
from sturdymt_models.search.limits import output_limit
from sturdymt_models.segmentation.pretrained import Tokenizer
from sturdymt_models.segmentation.sides import Sides, ids_per_token
from sturdymt_models.text import chunks

CHUNK_LINES = 4096  # enough to fill batches of like lengths
FULL_BATCH_LIMIT = output_limit(24)  # longer sentences come in smaller batches, which take about as much memory


@contextmanager
def loading(name: object) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, SafetensorError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES):
            raise  # the model is not at fault
        cause = " ".join(str(error).split())[:400]
        raise UserError(f"The model in {name} does not load: {cause}. Copy its whole folder again.") from error


class Translator:
    name = "model"  # for reports

    def __init__(
        self, sides: Sides, decoder: Decoder, direction: str, max_tokens: int, threads: int, scale: int = 1
    ) -> None:
        """`scale` is how many source ids count as one token."""
        keep_freed_memory()
        self.decoder, self.direction = decoder, direction
        self._sides, self._threads, self._scale, self._longest = sides, threads, scale, max_tokens * scale
        if isinstance(sides.source, Tokenizer):
            frame = sides.source.frame
            self._longest = min(self._longest, frame.positions - len(frame.before) - len(frame.after))

    @classmethod
    def load(cls, folder: Path, settings: Decoding, threads: int) -> Self:
        """From a trial's model folder, or from an export, which only CTranslate2 can read."""
        card, exported = Card.read(folder), (folder / CONVERTED).is_file()
        converted = folder if exported else folder / CTRANSLATE2
        with loading(folder):
            sides = Sides.load(card.segmentation, card.direction, folder, folder)
            if sides.sizes != (card.vocabulary, card.source_vocabulary):
                raise RuntimeError("its vocabulary is damaged")
            tokenizer = sides.source if isinstance(sides.source, Tokenizer) else None
            fast = converted.is_dir() if tokenizer else converts(card.model)
            decoder: Decoder
            if exported or (fast and settings.decoder == "ctranslate2"):
                decoder = Ctranslate2Decoder(
                    converted, sides, settings, threads, tokenizer.frame if tokenizer else None
                )
            elif tokenizer:
                decoder = TransformersDecoder(folder, tokenizer, settings)
            else:
                decoder = TorchDecoder(folder, settings)
        return cls(sides, decoder, card.direction, card.max_tokens, threads, ids_per_token(card.segmentation))

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One line out for each line in. Blank stays blank, and a long line is split and rejoined."""
        with self.stream(lines) as translated:
            return list(chain.from_iterable(translated))

    @contextmanager
    def stream(self, lines: Iterable[str]) -> Iterator[Iterator[list[str]]]:
        """The same, a chunk at a time. Leaving early drops the work that is queued."""
        # A batch for each core is much faster than all cores on one batch.
        pool = ThreadPoolExecutor(1 if self.decoder.on_gpu else self._threads)
        try:
            yield self._chunks(pool, lines)
        finally:
            pool.shutdown(cancel_futures=True)

    def _chunks(self, pool: Executor, lines: Iterable[str]) -> Iterator[list[str]]:
        """The next chunk is always queued, so no core waits for reading or writing."""
        queued: deque[Callable[[], list[str]]] = deque()
        for chunk in chunks(lines, CHUNK_LINES):
            queued.append(self._start(pool, chunk))
            if len(queued) > 1:
                yield queued.popleft()()
        yield from (finish() for finish in queued)

    def _start(self, pool: Executor, lines: Sequence[str]) -> Callable[[], list[str]]:
        source, scale, size = self._sides.source, self._scale, self.decoder.batch_sentences
        segments = [
            [tuple(segment) for segment in split_long(tokens, self._longest, source)] for tokens in source.encode(lines)
        ]
        # Longest first, so that no core is left alone with a slow batch at the end.
        distinct = sorted(dict.fromkeys(chain.from_iterable(segments)), key=len, reverse=True)
        batches: list[Future[Rows]] = []
        for limit, group in groupby(distinct, key=lambda segment: output_limit(len(segment) // scale)):
            rows = [list(segment) for segment in group]
            step = max(1, size * min(limit, FULL_BATCH_LIMIT) // limit)
            batches += [pool.submit(self.decoder, rows[at : at + step], limit) for at in range(0, len(rows), step)]

        def finish() -> list[str]:
            outputs = chain.from_iterable(self._sides.target.decode(batch.result()) for batch in batches)
            texts = dict(zip(distinct, outputs, strict=True))
            return [" ".join(filter(None, (texts[segment] for segment in line))) for line in segments]

        return finish
