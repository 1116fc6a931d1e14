"""Training with eole as its users would script it: SentencePiece, `eole train`, and conversion to CTranslate2.

Usage: eole_job.py JOB.json, in an empty folder. The job holds `target`, `model`, a SentencePiece model or the size
to learn as `vocabulary`, and `phases`. Each phase starts from the one before, and has a `name`, a `source` and eole's
`training` settings. With `convert`, each leaves a CTranslate2 model in NAME-ct2.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import sentencepiece
from eole.bin.main import main as eole
from eole.modules.transformer_mlp import MLP
from torch import nn

FASTEST = {
    "use_amp": False,
    "self_attn_backend": "pytorch",
    "num_workers": 0,
    "log_attention_entropy": False,
    "attention_dropout": [0.0],
    "valid_steps": 10**9,
}
LIKE_OURS = {
    "optim": "adam",
    "adam_beta2": 0.98,
    "batch_type": "tokens",
    "normalization": "tokens",
    "bucket_size": 29_000,
    "label_smoothing": 0.1,
    "max_grad_norm": 1,
    "param_init_method": "xavier_uniform",
}


def segment(pieces: sentencepiece.SentencePieceProcessor, text: str, name: str) -> str:
    """Once beforehand, which is faster than eole's transform in each epoch."""
    lines = Path(text).read_text(encoding="utf-8").split("\n")[:-1]
    Path(name).write_text("".join(f"{' '.join(row)}\n" for row in pieces.encode(lines, out_type=str)), encoding="utf-8")
    return name


def network(model: dict[str, Any]) -> dict[str, Any]:
    return {
        "architecture": "transformer",
        "hidden_size": model["dim"],
        "heads": model["heads"],
        "transformer_ff": model["feed_forward"],
        "encoder": {"layers": model["encoder_layers"]},
        "decoder": {"layers": model["decoder_layers"]},
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "generator_bias": False,
        "embeddings": {"word_vec_size": model["dim"], "position_encoding_type": "SinusoidalInterleaved"},
    }


def drop_out_like_ours() -> None:
    """eole also drops the feed-forward layers' inner units, at some cost, and has no setting against it."""
    build = MLP.__init__

    def without(self: MLP, *arguments: Any, **options: Any) -> None:
        build(self, *arguments, **options)
        self.dropout_1 = nn.Identity()

    MLP.__init__ = without


def main() -> None:
    drop_out_like_ours()
    job = json.loads(Path(sys.argv[1]).read_text())
    if isinstance(job["vocabulary"], int):
        sentencepiece.SentencePieceTrainer.train(
            input=[job["phases"][0]["source"], job["target"]],
            model_prefix="sentencepiece",
            model_type="bpe",
            vocab_size=job["vocabulary"],
            character_coverage=1.0,
            minloglevel=2,
        )
    else:
        shutil.copyfile(job["vocabulary"], "sentencepiece.model")
    pieces = sentencepiece.SentencePieceProcessor(model_file="sentencepiece.model")
    known = [pieces.id_to_piece(i) for i in range(len(pieces)) if not (pieces.is_control(i) or pieces.is_unknown(i))]
    Path("vocabulary").write_text("".join(f"{piece}\t1\n" for piece in known), encoding="utf-8")
    target = segment(pieces, job["target"], "target")
    start: dict[str, str] = {}
    for phase in job["phases"]:
        name = phase["name"]
        config = {
            "seed": job["seed"],
            "src_vocab": "vocabulary",
            "share_vocab": True,
            "report_every": job["report_every"],
            "data": {"corpus": {"path_src": segment(pieces, phase["source"], f"{name}.source"), "path_tgt": target}},
            "model": network(job["model"]),
            "training": FASTEST | LIKE_OURS | start | phase["training"] | {"model_path": name},
        }
        Path(f"{name}.yaml").write_text(json.dumps(config))
        sys.argv = ["eole", "train", "-config", f"{name}.yaml"]
        eole()
        start = {"train_from": name, "reset_optim": "all"}
        if job["convert"]:
            from ctranslate2.converters.eole_ct2 import EoleConverter

            EoleConverter(name).convert(f"{name}-ct2")


if __name__ == "__main__":
    main()
