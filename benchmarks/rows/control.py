"""Whether the VAE can be steered: by an example of each type of edit, and by its intensity. On dev sentences."""

from collections import Counter
from dataclasses import replace

from benchmarks.timing import Figures
from benchmarks.workload import noise_model, workspace
from sturdymt.data.noise_models import load_noiser
from sturdymt.evaluation.generation import latest_sentences
from sturdymt.evaluation.realism import edit_types
from sturdymt_models.noise.learned.likeness import Likeness
from sturdymt_models.noise.learned.restoring import edit_rate

EXAMPLES = {
    "case": ("This is the best day.", "THIS IS THE BEST DAY."),
    "punctuation": ("Well, yes, I know, and so, in the end, we left.", "Well yes I know and so in the end we left"),
    "spacing": ("I like it a lot, at least in front of you.", "I like it alot, atleast infront of you."),
    "spelling": ("It is definitely a different experience.", "It is definately a diffrent experiance."),
    "word replaced": ("Are you sad because people left?", "r u sad bc ppl left?"),
    "word added": ("I like music and nature.", "I like the music and the nature."),
    "word dropped": ("The cat sat on the mat in a room.", "The cat sat on mat in room."),
}
INTENSITIES = (0.25, 0.5, 1, 2, 4)


def measure(rounds: int) -> Figures:
    return {corpus: _steered(corpus, rounds) for corpus in ("learner", "rocs-mt")}


def _steered(corpus: str, rounds: int) -> Figures:
    """Each round is another draw over the same sentences."""
    model = noise_model(corpus)
    clean = latest_sentences(workspace(), model.parent, "dev").clean * rounds

    def generate(example: tuple[str, str] | None = None, intensity: float = 1, z_alone: bool = False) -> list[str]:
        noiser = load_noiser(model, 1, example=example)
        if z_alone and isinstance(noiser.generator, Likeness):
            noiser.generator = noiser.generator.generator
        return [line.text for line in replace(noiser, intensity=noiser.intensity * intensity)(clean, range(len(clean)))]

    usual, times = edit_types(clean, generate()), {}
    for kind, example in EXAMPLES.items():
        steered: Counter[str] = edit_types(clean, generate(example))
        share = steered[kind] / steered.total() / (usual[kind] / usual.total())
        times[kind] = {"times_as_many": steered[kind] / usual[kind], "times_its_share": share}
        times[kind]["by_z_alone"] = edit_types(clean, generate(example, z_alone=True))[kind] / usual[kind]
    return {"examples": times, "rates": {t: edit_rate(clean, generate(intensity=t), "en") for t in INTENSITIES}}
