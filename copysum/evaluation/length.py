"""How much of one system's gain over another is only that its summaries have another length."""

from dataclasses import dataclass

import numpy as np

from copysum.evaluation.uncertainty import Difference, paired


@dataclass(frozen=True)
class Fair:
    gain: float  # as scored
    result: Difference  # at equal length

    @property
    def share(self) -> float:
        """The part of the gain that goes away at equal length. Above 1, the gain turns into a loss."""
        return 1 - self.result.difference / self.gain if self.gain else 0.0

    @property
    def mostly_length(self) -> bool:
        return self.share > 0.5


def at_equal_length(ours: np.ndarray, theirs: np.ndarray, our_openings: np.ndarray, their_openings: np.ndarray) -> Fair:
    """Our gain less what length alone earns: the difference between the article's openings of the two lengths."""
    return fair(ours - theirs, (ours - our_openings) - (theirs - their_openings))


def fair(gains: np.ndarray, equal_gains: np.ndarray) -> Fair:
    """From each article's gain as scored, and at equal length."""
    return Fair(float(gains.mean()), paired(equal_gains[:, None])[0])
