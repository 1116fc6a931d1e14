"""This process's surroundings, and the libraries' defaults that must change before they are imported."""

import ctypes
import gc
import json
import os
import platform
import sys

SUBMITTED = "STURDY_SUBMITTED_"  # marks a submitter's variable, which holds on a node that has none of that name

_PRIVATE = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}
TUNED = {
    # oneDNN keeps a kernel for every matrix shape that it has met, so without a bound memory grows for hours.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
    "LRU_CACHE_CAPACITY": "256",
    # Otherwise torch compiles some CUDA matrix products with Triton, which fails on a node with no C compiler.
    "TORCH_DISABLE_NATIVE_JIT": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow would take minutes to report a wrong address. During a sweep, its writes are retried without limit.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
}


def set_defaults() -> None:
    submitted = {
        name.removeprefix(SUBMITTED): value for name, value in os.environ.items() if name.startswith(SUBMITTED)
    }
    for name, value in (_PRIVATE | TUNED | submitted).items():
        os.environ.setdefault(name, value)


def collect_less() -> None:
    """Torch, MLflow and their like make a million lasting objects, which Python's collector would scan many times."""
    gc.set_threshold(100_000)


def keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the kernel, and the next step faults its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold, arenas = -1, -2, -3, -8  # a thread's own arena ignores the others
        libc = ctypes.CDLL(None)
        for option, size in {
            mmap_threshold: 1 << 30,
            trim_threshold: (1 << 31) - 1,
            top_pad: 1 << 26,
            arenas: 1,
        }.items():
            libc.mallopt(option, size)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def ray_job() -> str | None:
    """The id of the Ray job whose driver this is."""
    config = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}"))
    return config.get("metadata", {}).get("job_submission_id")
