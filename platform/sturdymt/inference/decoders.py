"""The beam searches behind one interface: a batch of token ids in, a batch of token ids out."""

import ctypes
from pathlib import Path
from typing import Protocol

from sturdymt.config.schema import Decoding
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.pretrained import OFFSET, Frame, Tokenizer
from sturdymt_models.segmentation.sides import Sides
from sturdymt_models.segmentation.symbols import NEVER_OUTPUT, SPELT, UNK

Rows = list[list[int]]


class Decoder(Protocol):
    name: str
    precision: str
    batch_sentences: int
    on_gpu: bool
    settings: Decoding

    def __call__(self, rows: Rows, limit: int) -> Rows:
        """Outputs of at most `limit` tokens. It takes one core, and several threads can call it at once."""


class Ctranslate2Decoder:
    """Needs no torch."""

    name, batch_sentences = "ctranslate2", 64

    def __init__(self, folder: Path, sides: Sides, settings: Decoding, threads: int, frame: Frame | None) -> None:
        """Our own networks have no frame."""
        import ctranslate2

        self._frame, self._banned = frame or Frame(), [] if frame else [[SPELT[token]] for token in NEVER_OUTPUT]
        self.settings, self._source, self._target = settings, sides.source.pieces, sides.target.pieces
        self._ids = {piece: index for index, piece in enumerate(self._target)}
        self.on_gpu = ctranslate2.get_cuda_device_count() > 0 and _has_cublas_12()
        device = "cuda" if self.on_gpu else "cpu"
        native = settings.precision in ctranslate2.get_supported_compute_types(device)
        self._translator = ctranslate2.Translator(
            str(folder),
            device,
            compute_type=settings.precision if native else "float32",
            inter_threads=1 if self.on_gpu else threads,
            intra_threads=1,
        )
        self.precision: str = self._translator.compute_type

    def __call__(self, rows: Rows, limit: int) -> Rows:
        before, after, opening, positions = self._frame
        results = self._translator.translate_batch(
            [[*before, *map(self._source.__getitem__, row), *after] for row in rows],
            [[*opening]] * len(rows) if opening else None,
            beam_size=self.settings.beam,
            length_penalty=self.settings.length_penalty,
            max_input_length=0,
            max_decoding_length=min(limit + len(opening), positions - 1),
            suppress_sequences=self._banned,
        )
        return [[self._ids.get(piece, UNK) for piece in result.hypotheses[0][len(opening) :]] for result in results]


class TorchDecoder:
    name, batch_sentences = "torch", 256

    def __init__(self, folder: Path, settings: Decoding) -> None:
        import torch

        from sturdymt.inference.weights import load_network
        from sturdymt_models.devices import has_bf16

        self.settings = settings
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
        return beam_search(decoding, len(rows), self.settings.beam, self.settings.length_penalty, limit)


class TransformersDecoder:
    """For a model that CTranslate2 does not know, and as the reference."""

    name, batch_sentences = "transformers", 32

    def __init__(self, folder: Path, tokenizer: Tokenizer, settings: Decoding, trusted: bool = False) -> None:
        import torch

        from sturdymt_models.architectures.pretrained import load_pretrained
        from sturdymt_models.devices import has_bf16

        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.on_gpu, self.settings, self._positions = device.type == "cuda", settings, tokenizer.frame.positions
        self.precision = "bfloat16" if settings.precision == "bfloat16" and has_bf16(device) else "float32"
        self._model = load_pretrained(folder, trusted).to(device, getattr(torch, self.precision)).eval()
        self._before, self._after, self._opening = map(tokenizer.ids, tokenizer.frame[:3])

    def __call__(self, rows: Rows, limit: int) -> Rows:
        import torch

        torch.set_num_threads(1)
        framed = [torch.tensor([*self._before, *row, *self._after]) - OFFSET for row in rows]
        ids = torch.nn.utils.rnn.pad_sequence(framed, True, padding := self._model.config.pad_token_id)
        search = {"length_penalty": self.settings.length_penalty} if self.settings.beam > 1 else {}
        outputs = self._model.generate(
            ids.to(self._model.device),
            attention_mask=(ids != padding).to(self._model.device),
            num_beams=self.settings.beam,
            do_sample=False,
            max_length=min(limit + len(self._opening) + 1, self._positions),
            forced_bos_token_id=self._opening[0] - OFFSET if self._opening else None,
            **search,
        )
        return (outputs[:, 1 + len(self._opening) :] + OFFSET).tolist()


def _has_cublas_12() -> bool:
    """CTranslate2 loads it only at its first product, and a torch built for CUDA 13 does not bring it."""
    try:
        ctypes.CDLL("libcublas.so.12")
    except OSError:
        return False
    return True
