"""What the report shows."""

from typing import Literal

from pydantic import Field

from copysum.settings import Settings

MAX_SAMPLES = 500

Earlier = Literal["first", "previous"]


class ReportSettings(Settings):
    samples: int = Field(default=100, ge=0, le=MAX_SAMPLES)
    measure: Literal["rouge1", "rouge2", "rougeLsum"] = "rouge1"  # which system is best goes by this
    against: Earlier = "first"  # the experiment of a study that each later one is tested against
