"""Libraries' defaults that a private run must change. They are read on import, so this comes first."""

import os
import sys

_PRIVATE = {
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}
_TUNED = {
    # oneDNN keeps a kernel for every matrix shape that it has met, so without a bound memory grows for hours.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
    "LRU_CACHE_CAPACITY": "256",
}


def set_defaults() -> None:
    for name, value in (_PRIVATE | _TUNED).items():
        os.environ.setdefault(name, value)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
