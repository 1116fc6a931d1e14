"""Plan a graph of models, then let Ray Tune run it."""
