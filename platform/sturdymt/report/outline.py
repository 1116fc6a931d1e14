"""What a report says, and in which order."""

from collections.abc import Iterable, Iterator

from sturdymt.report import findings, noise, plots, provenance, tables
from sturdymt.report.blocks import Block, Heading, Points, Section, Table
from sturdymt.report.examples import broken_sentences
from sturdymt.report.groups import Corpus
from sturdymt.report.groups import corpora as scored_corpora
from sturdymt.report.paper import beside_the_paper
from sturdymt.report.results import Result
from sturdymt.trial.plan import Plan

SENTENCES = "Sentences that noise broke most"
GENERATED = "Generated sentences"
QUOTING = (SENTENCES, GENERATED)  # the only sections that quote a corpus


def main_tables(results: list[Result]) -> Iterator[Table]:
    """Those that a sweep prints."""
    yield from (noise.realism_table(corpus, "test") for corpus in noise.learned(results))
    for group in (group for corpus in scored_corpora(results) for group in corpus.groups):
        yield from tables.method_tables(group, "test", "bleu")
        yield from tables.real_tables(group, with_gains=False)


def heading(plan: Plan, results: list[Result]) -> Heading:
    failed, stopped = sum(bool(r.error) for r in results), sum(bool(r.stopped and not r.error) for r in results)
    kind = f"SturdyMT report · {len(results)} model{'s' * (len(results) != 1)}"
    kind += f", {failed} failed" * bool(failed) + f", {stopped} stopped early" * bool(stopped)
    synthetic = any(result.trial.config.data.source == "demo" for result in results)
    warning = "The demo's sentences and noise are synthetic. Its scores say nothing about real text."
    return Heading(str(plan.name), kind, plan.command, warning * synthetic)


def outline(plan: Plan, results: list[Result], corpora: list[Corpus]) -> list[Section]:
    groups = [group for corpus in corpora for group in corpus.groups]
    baselines = [corpus.baselines for corpus in corpora if corpus.baselines]
    learned = noise.learned(results)
    return [
        *_section("Summary", (Section(group.title, [Points([*findings.summary(group)])]) for group in groups)),
        *_section("Unfinished models", provenance.unfinished(results)),
        *_section(
            "BLEU against noise",
            (plot for c in corpora if c.baselines and len(c.groups) > 1 for plot in plots.robustness(c.baselines)),
            (plot for group in groups for plot in plots.robustness(group)),
            (plot for group in groups for plot in plots.training_by_test_rate(group)),
        ),
        *_section(
            "Test scores",
            (table for group in baselines for table in tables.baseline_tables(group)),
            (table for group in groups for table in tables.method_tables(group, "test", "bleu")),
            _section("Gains with intervals", (table for g in groups for table in tables.gain_tables(g)), folded=True),
            _section("chrF", (table for g in groups for table in tables.method_tables(g, "test", "chrf")), folded=True),
            (
                t
                for g in groups
                for name in g.recipes[0].trial.own.metrics
                for t in tables.method_tables(g, "test", name)
            ),
        ),
        *_section("Really noisy text", (table for group in groups for table in tables.real_tables(group))),
        *_section(
            "Noise models",
            (table for each in learned for table in (noise.realism_table(each, "test", True), noise.type_table(each))),
            _section("On dev", (noise.realism_table(each, "dev") for each in learned), folded=True),
            opening="Models are listed from the most realistic on dev.",
        ),
        *_section(GENERATED, map(noise.side_by_side, learned), opening="Changed words are marked."),
        *_section("Beside the paper", beside_the_paper(plan, corpora)),
        *_section(
            "Seen and unseen errors",
            (table for group in groups if group.saw_errors for table in tables.seen_and_unseen(group)),
            opening="Seen errors come from the part of the error list that training noise draws on, and unseen ones "
            "from the part that it never does. A gain on the first alone means that a model learned the list.",
        ),
        *_section(
            "Choices on dev",
            (Points(lines) for corpus in corpora if (lines := [*findings.best_settings(corpus)])),
            (plot for corpus in corpora for plot in plots.swept_settings(corpus)),
            (table for group in groups for table in tables.method_tables(group, "dev", "bleu")),
        ),
        *_section(
            SENTENCES,
            (section for corpus in corpora for section in broken_sentences(corpus)),
            opening="The test sentences on which the baseline lost most chrF, with the changed words marked.",
        ),
        *_section(
            "Data",
            provenance.preparation(results),
            (table for corpus in corpora for table in provenance.achieved_rates(corpus)),
        ),
        *_section("How this was made", [provenance.origin(plan, results)], opening=provenance.STATISTICS),
    ]


def _section(title: str, *parts: Iterable[Block], opening: str = "", folded: bool = False) -> list[Section]:
    """None at all, if it would be empty."""
    blocks = [block for part in parts for block in part]
    return [Section(title, [opening, *blocks] if opening else blocks, folded)] if blocks else []
