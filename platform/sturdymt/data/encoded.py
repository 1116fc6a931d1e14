"""Token ids on disk: `NAME.ids` and `NAME.lengths`, both little-endian int32. Training maps them into memory."""

from pathlib import Path

import numpy as np

from sturdymt_models.ragged import Ragged

_DTYPE = "<i4"


def append_encoded(folder: Path, name: str, rows: Ragged) -> None:
    for suffix, array in (("ids", rows.values), ("lengths", rows.lengths)):
        with (folder / f"{name}.{suffix}").open("ab") as file:
            file.write(array.astype(_DTYPE).tobytes())


def read_encoded(folder: Path, name: str) -> Ragged:
    lengths = np.fromfile(folder / f"{name}.lengths", _DTYPE)
    # An empty file cannot be mapped.
    ids = np.asarray(np.memmap(folder / f"{name}.ids", _DTYPE, "r")) if lengths.any() else np.empty(0, _DTYPE)
    return Ragged(ids, lengths)
