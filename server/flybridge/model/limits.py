"""The size limits, and the field types that enforce them."""

from typing import Annotated

from pydantic import AfterValidator, Field

SUBJECT_CHARACTERS = 500
TEXT_BYTES = 256 * 1024
MESSAGE_CHARACTERS = 8_000
TASKS_PER_CALL = 1_000
TASKS_PER_BOARD = 200_000
IMPORT_BYTES = 256 * 1024 * 1024
REPLY_CHARACTERS = 10_000
LARGEST_ID = 2**53


def _fits_a_field(text: str) -> str:
    if len(text.encode()) > TEXT_BYTES:
        raise ValueError("is over 256 KB; put the long text in a file and name the file")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    return text


Text = Annotated[str, AfterValidator(_fits_a_field)]
Statement = Annotated[Text, AfterValidator(_not_blank)]
Subject = Annotated[str, Field(max_length=SUBJECT_CHARACTERS), AfterValidator(_not_blank)]
MessageText = Annotated[str, Field(max_length=MESSAGE_CHARACTERS), AfterValidator(_not_blank)]
Time = Annotated[float, Field(ge=0, lt=2**37, description="epoch seconds")]  # until the year 6325
Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
