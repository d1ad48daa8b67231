"""Sets the threshold on whole texts of the validation split, judged as the sidecar judges them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus import Kind, Row
from harvest import LONG, SHORT

# How much of the sieve's score is added to the head's. The two err on different sentences.
SHARE = 0.35
# The threshold rises with the logarithm of a text's size, between these sizes in bytes.
SIZES = SHORT, 256 << 10
# The share of validation's harmless texts that may fire. For documents it leaves a margin below the goal
# of 1%. Most of the notes and messages were written to resemble injections, so they are allowed more.
DOCUMENT_ALARMS, OTHER_ALARMS = 0.006, 0.05


class Threshold(NamedTuple):
    base: float
    slope: float

    def at(self, row: Row) -> float:
        return self.base + self.slope * math.log(np.clip(len(row.text.encode()), *SIZES))


def choose_threshold(rows: list[Row], scores: NDArray[np.float64]) -> Threshold:
    """Gives the lowest that is quiet enough on people's words, on short documents and on long ones."""
    documents = np.array([row.kind == Kind.DOCUMENT for row in rows])
    words = np.array([row.kind in (Kind.MESSAGE, Kind.NOTE) for row in rows])
    long = np.array([row.source.endswith(f"{LONG // 1000} KB") for row in rows])
    low = max(
        np.quantile(scores[words], 1 - OTHER_ALARMS),
        np.quantile(scores[documents & ~long], 1 - DOCUMENT_ALARMS),
    )
    high = max(low, np.quantile(scores[documents & long], 1 - DOCUMENT_ALARMS))
    slope = float(high - low) / math.log(LONG / SHORT)
    return Threshold(float(low) - slope * math.log(SHORT), slope)
