"""How a Hugging Face model is told its languages: by a prefix, by codes, or not at all."""

import re
from typing import Any

from sturdymt_models.errors import UserError
from sturdymt_models.noise.spelling import language
from sturdymt_models.segmentation.pretrained import Frame

# NLLB and some Marian models name languages by ISO 639-3.
_THREE_LETTERS = dict(
    pair.split(":")
    for pair in """af:afr ar:arb bg:bul bn:ben ca:cat cs:ces da:dan de:deu el:ell en:eng es:spa et:est fa:pes fi:fin
    fr:fra ga:gle he:heb hi:hin hr:hrv hu:hun id:ind is:isl it:ita ja:jpn ko:kor lt:lit lv:lvs ms:zsm mt:mlt nb:nob
    nl:nld pl:pol pt:por ro:ron ru:rus sk:slk sl:slv sr:srp sv:swe sw:swh ta:tam th:tha tr:tur uk:ukr ur:urd vi:vie
    zh:zho""".split()  # noqa: SIM905
)
_FORMS = ("__{}__", "{}_[A-Z]{{2}}", "{}_[A-Z][a-z]{{3}}", ">>{}<<", "<2{}>")
_TAG = re.compile(r">>\w+<<|<2\w+>")  # opens the source, and names the target's language
_PROBE = "a"


def framing(tokenizer: Any, config: dict[str, Any], direction: str, codes: str | None, prefix: str | None) -> Frame:
    """`config` is the model's. `codes` are its own names for the two languages, as SOURCE:TARGET."""
    source, target = direction.split("-")
    vocabulary, opening, tags = tokenizer.get_vocab(), [], []
    wanted = codes.split(":") if codes else [source, target]
    if len(wanted) != 2:
        raise UserError(f"{codes!r} must be two codes with a colon between, as in eng_Latn:deu_Latn or en:>>deu<<.")
    if hasattr(tokenizer, "src_lang"):
        first, second = (_code(each, vocabulary) for each in wanted)
        bare = hasattr(tokenizer, "get_lang_id")  # M2M100 takes `de` for the piece `__de__`
        tokenizer.src_lang, tokenizer.tgt_lang = (code.strip("_") if bare else code for code in (first, second))
        opening = [second]
    elif any(map(_TAG.fullmatch, vocabulary)):
        tags = [] if prefix else [_code(wanted[1], vocabulary)]
    elif prefix is None and "t5" in config.get("model_type", ""):
        prefix = _task_prefix(config, language(source), language(target))
    else:
        own = [str(getattr(tokenizer, f"{side}_lang", None)) for side in ("source", "target")]
        if all(len(code) == 2 for code in own) and own != [language(source), language(target)] and not codes:
            raise UserError(f"This model translates {'-'.join(own)}, not {direction}. Change the direction.")
    whole, bare = (tokenizer(_PROBE, add_special_tokens=special)["input_ids"] for special in (True, False))
    start = next(n for n in range(len(whole)) if whole[n : n + len(bare)] == bare)
    before, after = (tokenizer.convert_ids_to_tokens(ids) for ids in (whole[:start], whole[start + len(bare) :]))
    if config.get("model_type") == "mbart" and not before:  # its first release ends sentences with their language
        raise UserError("mBART-25 starts its decoder from a language's code, which is not supported. Use cmd: for it.")
    task = tokenizer.tokenize(prefix.strip()) if prefix and prefix.strip() else []
    return Frame([*before, *tags, *task], after, opening, config.get("max_position_embeddings", Frame().positions))


def _code(name: str, vocabulary: dict[str, int]) -> str:
    names = "|".join(map(re.escape, dict.fromkeys([name, language(name), _THREE_LETTERS.get(language(name), name)])))
    pattern = re.compile("|".join(form.format(f"(?:{names})") for form in _FORMS))
    found = [name] if name in vocabulary and not name.isalpha() else sorted(filter(pattern.fullmatch, vocabulary))
    if len(found) != 1:
        problem = f"has {' and '.join(found)}" if found else "has no code that is known to stand"
        raise UserError(
            f"This model {problem} for {name!r}. Give its own codes, as in eng_Latn:deu_Latn, "
            "with --codes on a command or model.codes in a sweep."
        )
    return found[0]


def _task_prefix(config: dict[str, Any], source: str, target: str) -> str:
    tasks = config.get("task_specific_params") or {}
    if task := tasks.get(f"translation_{source}_to_{target}"):
        return task["prefix"]
    known = [name.removeprefix("translation_").replace("_to_", "-") for name in tasks if "translation_" in name]
    only = f", only for {', '.join(known)}" if known else ""
    raise UserError(
        f"This T5 model names no task for {source}-{target}{only}. Give the "
        "text that opens its input, which can be empty, with --prefix on a command or model.prefix in a sweep."
    )
