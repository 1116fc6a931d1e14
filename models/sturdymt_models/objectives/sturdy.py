"""Our own recipe. Its gain comes from its noise, `noise=broad`."""

from sturdymt_models.architectures.dropout import Dropout
from sturdymt_models.architectures.network import Network
from sturdymt_models.objectives.translation import Translation


class Sturdy(Translation):
    """Translation without dropout, since heavy noise is a regulariser already. A pretrained model keeps its setting."""

    def __init__(self, model: Network, label_smoothing: float) -> None:
        super().__init__(model, label_smoothing)
        for module in model.modules():
            if isinstance(module, Dropout):
                module.rate = 0
