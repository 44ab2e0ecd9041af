"""What all records have in common."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from judges.core.text import composed

Json = dict[str, Any]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(composed)]
#: The `model_config` of a record that holds a file's bytes, so that it can be written as JSON.
BYTES_AS_BASE64 = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Record(BaseModel):
    """Immutable, and strict about unknown keys so that a misspelt setting is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
