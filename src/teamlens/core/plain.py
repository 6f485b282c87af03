"""The base of everything that is saved as JSON."""

from pydantic import BaseModel, ConfigDict


class PlainData(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
