"""SturdyMT from Python. Text goes in and comes out as lists of lines."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sturdymt.auditing.run import KINDS, RATES, Audit, Function, Request, run_audit
from sturdymt.config.schema import Decoding
from sturdymt.data.noising import Noising
from sturdymt.environment import available_cores
from sturdymt.evaluation.metrics import Scorer, Scores
from sturdymt.evaluation.own_metrics import Metric
from sturdymt.evaluation.significance import Comparison, paired_bootstrap
from sturdymt.inference.foreign import Foreign
from sturdymt.inference.translator import Translator
from sturdymt.tracking.store import model_folder, named_translator
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError, unknown
from sturdymt_models.noise.kinds import NoiseKind

if TYPE_CHECKING:
    import pandas

__all__ = ["Audit", "Comparison", "Metric", "NoiseKind", "Scores", "Translator", "UserError"]
__all__ += ["audit", "compare", "load", "noise", "results", "score", "translate"]

Lines = Iterable[str]


def noise(
    lines: Lines,
    kind: str,
    rate: float | None = None,
    *,
    lang: str = "en",
    seed: int = 1,
    lexicon: str | Path | None = None,
    split_on: str | Path | None = None,
    model: str | Path | None = None,
    protect: bool = True,
) -> list[str]:
    """The lines that `sturdy noise` writes. A learned kind takes its `model`, and needs no rate."""
    given = _listed(lines)
    if any("\n" in line for line in given):
        raise UserError("A line holds a line break. Split the text into lines first.")
    with model_folder(str(model)) if model else nullcontext() as folder:
        return [line.text for line in Noising(lang, seed, lexicon, split_on, folder, protect)(given, kind, rate)]


def load(
    model: str | Path,
    *,
    direction: str | None = None,
    beam: int = 4,
    length_penalty: float = 0.6,
    decoder: Literal["ctranslate2", "torch"] = "ctranslate2",
    precision: Literal["int8", "bfloat16", "float32"] = "int8",
    codes: str | None = None,
    prefix: str | None = None,
    tokenizer: str | None = None,
    trust_remote_code: bool = False,
) -> Translator:
    """Whatever `sturdy translate` takes: our folder or MLflow URI, a CTranslate2 folder, or hf:NAME."""
    decoding = Decoding(beam=beam, length_penalty=length_penalty, decoder=decoder, precision=precision)
    foreign = Foreign(direction, codes, prefix, tokenizer, trust_remote_code)
    return named_translator(str(model), decoding, available_cores(), foreign)


def translate(model: str | Path | Translator, lines: Lines, *, direction: str | None = None) -> list[str]:
    """To choose the decoding, or to translate more than once, give a model from `load`."""
    given = _listed(lines)
    return (model if isinstance(model, Translator) else load(model, direction=direction)).translate(given)


def score(translations: Lines, *references: Lines, lang: str | None = None) -> Scores:
    """BLEU, chrF and their signature. `lang` is the target's."""
    return Scorer([*map(_listed, references)], lang).score(_listed(translations))


def compare(system: Scores, baseline: Scores) -> Comparison:
    """The differences between two systems on one test set, with intervals and p-values."""
    return paired_bootstrap(system, baseline)


def audit(
    model: str | Path | Translator | Function,
    sources: Lines,
    *references: Lines,
    direction: str | None = None,
    kinds: Sequence[str] = KINDS,
    rates: Sequence[float] = RATES,
    real: Sequence[str] = (),
    preprocess: str | Function | None = None,
    metrics: Mapping[str, Metric] | None = None,
    least: Mapping[str, float] | None = None,
    most: Mapping[str, float] | None = None,
    seed: int = 0,
    lexicon: str | Path | None = None,
    split_on: str | Path | None = None,
    noise_model: str | Path | None = None,
    name: str | None = None,
) -> Audit:
    """As `sturdy audit`. The model and the preprocessor can also be functions from lines to lines.

    With a `name`, it also writes reports/NAME and logs a run to MLflow.
    """
    columns, workspace = [*map(_listed, (sources, *references))], Workspace.nearest()
    if len({*map(len, columns)}) > 1:
        raise UserError(
            f"The sources and references differ in length: {', '.join(str(len(c)) for c in columns)} lines."
        )
    if name:
        from sturdymt.auditing import saving

        saving.check_name(workspace, name)
    found = run_audit(
        Request(
            str(model) if isinstance(model, Path) else model,
            zip(*columns, strict=True),
            Foreign(direction),
            kinds=_listed(kinds),
            rates=rates,
            real=_listed(real),
            preprocess=preprocess,
            seed=seed,
            lexicon=lexicon,
            split_on=split_on,
            noise_model=str(noise_model) if noise_model else None,
            metrics=metrics or {},
            least=least or {},
            most=most or {},
        )
    )
    if name:
        saving.write_audit(workspace, name, found)
        saving.log_audit(workspace, name, found)
    return found


def results(name: str, table: Literal["results", "noise"] = "results") -> "pandas.DataFrame":
    """reports/NAME/results.csv of a sweep or an audit, or a sweep's noise.csv."""
    from sturdymt.report.spreadsheet import read_frame

    reports = Workspace.nearest().report("")
    files = {file.parent.name: file for file in reports.glob(f"*/{table}.csv")}
    if name not in files:
        raise unknown("report", name, files) if files else UserError(f"{reports} has no {table}.csv yet.")
    return read_frame(files[name])


def _listed(lines: Lines) -> list[str]:
    given = [*lines]
    if isinstance(lines, str) or not all(isinstance(line, str) for line in given):
        raise TypeError("Give a list of strings, even for one line. In a data frame, fill missing values first.")
    return given
