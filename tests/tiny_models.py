"""Hugging Face models that are built from a config, with random weights and a vocabulary of the demo's."""

import io
import json
from functools import cache

import sentencepiece
import torch
import transformers

from sturdymt.data.demo.corpus import generate

PAIRS = generate({"train": 300})["train"]
FAMILIES = ("marian", "m2m100", "nllb", "t5")
_SHAPE = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}
_SHAPE |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "max_position_embeddings": 128, "init_std": 0.4}


@cache
def _proto():
    lines, proto = (pair[lang] for pair in PAIRS for lang in ("en", "de")), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_writer=proto, vocab_size=200, model_type="bpe", minloglevel=2
    )
    return proto.getvalue()


def build(family, folder):
    """It translates en-de."""
    folder.mkdir(parents=True)
    (spm := folder.parent / f"{family}.spm").write_bytes(_proto())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=_proto()).id_to_piece([*range(3, 200)])
    pieces += [letter for letter in "abcdefghijklmnopqrstuvwxyz" if letter not in pieces]

    def numbered(*tokens):
        (file := folder.parent / f"{family}.json").write_text(json.dumps({t: n for n, t in enumerate(tokens)}))
        return str(file)

    torch.manual_seed(0)
    if family == "marian":
        vocabulary = numbered("</s>", "<unk>", *pieces, "<pad>")
        tokenizer = transformers.MarianTokenizer(str(spm), str(spm), vocabulary, source_lang="en", target_lang="de")
        ids = {"pad_token_id": len(tokenizer) - 1, "decoder_start_token_id": len(tokenizer) - 1, "eos_token_id": 0}
        model = transformers.MarianMTModel(transformers.MarianConfig(vocab_size=len(tokenizer), **ids, **_SHAPE))
        model.final_logits_bias.normal_(std=0.3)
        model.final_logits_bias[0, -1] = -100  # real ones ban <pad> in their generation config
    elif family == "t5":
        scored = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *((piece, -5.0) for piece in pieces)]
        tokenizer = transformers.T5Tokenizer(vocab=scored, extra_ids=0)
        task = {"translation_en_to_de": {"prefix": "to German: "}}
        shape = {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 1, "num_heads": 2, "initializer_factor": 2.0}
        model = transformers.T5ForConditionalGeneration(
            transformers.T5Config(
                vocab_size=len(tokenizer), decoder_start_token_id=0, task_specific_params=task, **shape
            )
        )
    else:
        tokens = ("<s>", "<pad>", "</s>", "<unk>", *pieces)
        if family == "m2m100":
            tokenizer = transformers.M2M100Tokenizer(numbered(*tokens), str(spm))
            size = len(tokens) + len(tokenizer.lang_code_to_id) + tokenizer.num_madeup_words
        else:
            tokenizer = transformers.NllbTokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=[])
            size = len(tokenizer)
        model = transformers.M2M100ForConditionalGeneration(
            transformers.M2M100Config(vocab_size=size, scale_embedding=False, **_SHAPE)
        )
        model.lm_head.weight.data[len(tokens) :] *= 0.1  # or it would write nothing but languages' codes
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def plain(family, folder):
    """The model as its own documentation loads it: the network, the tokeniser, a prefix, and options for generate."""
    codes = {"m2m100": ("en", "de"), "nllb": ("eng_Latn", "deu_Latn")}.get(family)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    options = {}
    if codes:
        tokenizer.src_lang, tokenizer.tgt_lang = codes
        options["forced_bos_token_id"] = tokenizer.convert_tokens_to_ids("__de__" if family == "m2m100" else codes[1])
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    return model, tokenizer, "to German: " * (family == "t5"), options
