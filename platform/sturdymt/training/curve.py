"""What training reports. Importing this does not import torch."""

from sturdymt.config.schema import Config
from sturdymt_models.errors import UserError

# `step`, `time` and `learning_rate`; and since the last point, `seconds`, `tokens_per_second`, `loss` and `loss/TERM`.
# A point from whose checkpoint training went on after an interruption also has `resumed`.
Point = dict[str, float]


def diverged(step: int, config: Config) -> UserError:
    setting = "finetune.lr" if config.method.finetunes else "train.lr"
    return UserError(f"Training diverged: the loss or the weights were not finite by step {step}. Lower {setting}.")


def points_apart(steps: int) -> int:
    """About 200 points a run, but no long silence in a long one."""
    return min(max(steps // 200, 1), 100)
