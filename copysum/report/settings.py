"""What the report shows."""

from typing import Literal

from pydantic import Field

from copysum.settings import Settings

MAX_SAMPLES = 50

Earlier = Literal["first", "previous"]


class ReportSettings(Settings):
    samples: int = Field(5, ge=0, le=MAX_SAMPLES)
    measure: Literal["rouge1", "rouge2", "rougeLsum"] = "rouge1"  # what the paired tests and the figures go by
    against: Earlier = "first"  # the experiment of a study that each later one is tested against
