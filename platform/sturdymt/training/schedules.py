"""Learning-rate schedules, as functions of the step."""

from sturdymt.config.schema import Phase

LINEAR_DECAY_SHARE = 0.6


def learning_rate(phase: Phase, step: int) -> float:
    """`step` counts from 1. Each schedule rises linearly to `phase.lr` over the warm-up."""
    warmup = max(1.0, phase.warmup * phase.steps)
    match phase.schedule:
        case "noam":  # Vaswani et al.'s equation 3, whose peak is (dim × warmup) ** -0.5
            decay = min(1.0, warmup / step) ** 0.5
        case "staircase":  # Passban et al.'s: 50,000 steps, halved every 5,000
            decay = 0.5 ** ((step - 1) * phase.stairs // phase.steps)
        case "linear":  # hold the peak, then fall to zero
            decay = min(1.0, (phase.steps + 1 - step) / (LINEAR_DECAY_SHARE * phase.steps))
    return phase.lr * min(1.0, step / warmup) * decay
