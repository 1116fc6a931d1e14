"""The two beam searches behind one interface: batches of token ids in, batches of token ids out."""

import ctypes
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from sturdymt.config.schema import Decoding
from sturdymt.inference.card import CTRANSLATE2
from sturdymt.inference.limits import output_limit
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.bpe import Bpe
from sturdymt_models.segmentation.symbols import NEVER_OUTPUT

Rows = list[list[int]]


class Decoder(Protocol):
    precision: str

    def __call__(self, batches: Sequence[Rows]) -> Iterator[Rows]:
        """The rows of one batch must have the same `output_limit`."""


class Ctranslate2Decoder:
    """Needs no torch."""

    def __init__(self, folder: Path, bpe: Bpe, settings: Decoding, threads: int) -> None:
        import ctranslate2

        self._settings, self._pieces = settings, bpe.pieces
        self._ids = {piece: index for index, piece in enumerate(bpe.pieces)}
        on_gpu = ctranslate2.get_cuda_device_count() > 0 and _has_cublas_12()
        device = "cuda" if on_gpu else "cpu"
        native = settings.precision in ctranslate2.get_supported_compute_types(device)
        self._translator = ctranslate2.Translator(
            str(folder / CTRANSLATE2),
            device,
            compute_type=settings.precision if native else "float32",
            # A batch for each core is much faster than all cores on one batch.
            inter_threads=1 if on_gpu else threads,
            intra_threads=1,
            max_queued_batches=-1,
        )
        self.precision: str = self._translator.compute_type

    def __call__(self, batches: Sequence[Rows]) -> Iterator[Rows]:
        pending = [
            self._translator.translate_batch(
                [[self._pieces[token] for token in row] for row in batch],
                asynchronous=True,
                beam_size=self._settings.beam,
                length_penalty=self._settings.length_penalty,
                max_input_length=0,
                max_decoding_length=output_limit(len(batch[0])),
                suppress_sequences=[[self._pieces[token]] for token in NEVER_OUTPUT],
            )
            for batch in batches
        ]
        for batch in pending:
            yield [[self._ids[piece] for piece in future.result().hypotheses[0]] for future in batch]


class TorchDecoder:
    precision = "float32"

    def __init__(self, folder: Path, settings: Decoding) -> None:
        import torch

        from sturdymt.inference.weights import load_network

        self._settings = settings
        self._network = load_network(folder).requires_grad_(False).to("cuda" if torch.cuda.is_available() else "cpu")

    def __call__(self, batches: Sequence[Rows]) -> Iterator[Rows]:
        from sturdymt_models.search.beam import beam_search

        for batch in batches:
            decoding, limit = self._network.start(Ragged.of(batch)), output_limit(len(batch[0]))
            yield beam_search(decoding, len(batch), self._settings.beam, self._settings.length_penalty, limit)


def _has_cublas_12() -> bool:
    """CTranslate2 loads it only at its first product, and a torch built for CUDA 13 does not bring it."""
    try:
        ctypes.CDLL("libcublas.so.12")
    except OSError:
        return False
    return True
