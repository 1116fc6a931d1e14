"""The network that a config names."""

from sturdymt_models.architectures.config import TransformerConfig
from sturdymt_models.architectures.convt import ConvT
from sturdymt_models.architectures.transformer import Transformer


def make_network(config: TransformerConfig, vocabulary: int, source_vocabulary: int | None) -> Transformer:
    return (ConvT if config.architecture == "convt" else Transformer)(config, vocabulary, source_vocabulary)
