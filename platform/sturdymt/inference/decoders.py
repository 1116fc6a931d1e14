"""The two beam searches behind one interface: a batch of token ids in, a batch of token ids out."""

import ctypes
from pathlib import Path
from typing import Protocol

from sturdymt.config.schema import Decoding
from sturdymt.inference.card import CTRANSLATE2
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.sides import Sides
from sturdymt_models.segmentation.symbols import NEVER_OUTPUT

Rows = list[list[int]]


class Decoder(Protocol):
    name: str
    precision: str
    batch_sentences: int
    on_gpu: bool

    def __call__(self, rows: Rows, limit: int) -> Rows:
        """Outputs of at most `limit` tokens. It takes one core, and several threads can call it at once."""


class Ctranslate2Decoder:
    """Needs no torch."""

    name, batch_sentences = "ctranslate2", 64

    def __init__(self, folder: Path, sides: Sides, settings: Decoding, threads: int) -> None:
        import ctranslate2

        self._settings, self._source, self._target = settings, sides.source.pieces, sides.target.pieces
        self._ids = {piece: index for index, piece in enumerate(self._target)}
        self.on_gpu = ctranslate2.get_cuda_device_count() > 0 and _has_cublas_12()
        device = "cuda" if self.on_gpu else "cpu"
        native = settings.precision in ctranslate2.get_supported_compute_types(device)
        self._translator = ctranslate2.Translator(
            str(folder / CTRANSLATE2),
            device,
            compute_type=settings.precision if native else "float32",
            inter_threads=1 if self.on_gpu else threads,
            intra_threads=1,
        )
        self.precision: str = self._translator.compute_type

    def __call__(self, rows: Rows, limit: int) -> Rows:
        results = self._translator.translate_batch(
            [[self._source[token] for token in row] for row in rows],
            beam_size=self._settings.beam,
            length_penalty=self._settings.length_penalty,
            max_input_length=0,
            max_decoding_length=limit,
            suppress_sequences=[[self._target[token]] for token in NEVER_OUTPUT],
        )
        return [[self._ids[piece] for piece in result.hypotheses[0]] for result in results]


class TorchDecoder:
    name, batch_sentences = "torch", 256

    def __init__(self, folder: Path, settings: Decoding) -> None:
        import torch

        from sturdymt.inference.weights import load_network
        from sturdymt_models.devices import has_bf16

        self._settings = settings
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.on_gpu = device.type == "cuda"
        # Asked for by name, torch is the exact reference. Standing in for CTranslate2's int8, it should be fast.
        fast = settings.precision == "bfloat16" or (settings.decoder, settings.precision) == ("ctranslate2", "int8")
        self.precision = "bfloat16" if fast and has_bf16(device) else "float32"
        self._network = load_network(folder).requires_grad_(False).to(device, getattr(torch, self.precision))

    def __call__(self, rows: Rows, limit: int) -> Rows:
        import torch

        from sturdymt_models.search.beam import beam_search

        torch.set_num_threads(1)
        decoding = self._network.start(Ragged.of(rows))
        return beam_search(decoding, len(rows), self._settings.beam, self._settings.length_penalty, limit)


def _has_cublas_12() -> bool:
    """CTranslate2 loads it only at its first product, and a torch built for CUDA 13 does not bring it."""
    try:
        ctypes.CDLL("libcublas.so.12")
    except OSError:
        return False
    return True
