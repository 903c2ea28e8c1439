"""What all stored records share: immutability, a key, and the document that the log keeps."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

Document = dict[str, Any]
Key = int | str


class Value(BaseModel):
    """An immutable part of a record."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Record(Value):
    """Something that the board stores under a key. Keys that we do not know survive a rewrite."""

    model_config = ConfigDict(extra="allow")

    table: ClassVar[str]
    key_field: ClassVar[str] = "id"

    @property
    def key(self) -> Key:
        key: Key = getattr(self, self.key_field)
        return key

    def changed(self, /, **fields: object) -> Self:
        """Return a validated copy with these fields changed.

        Raises TypeError for an unknown field: a record keeps the unknown keys of its file, but never gains any here.
        """
        if unknown := fields.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        return self.model_validate(self.__dict__ | (self.model_extra or {}) | fields)

    def document(self) -> Document:
        """Return the record as the log stores it. Defaults are left out, which makes every default a part of the
        format.
        """
        return self.model_dump(mode="json", exclude_defaults=True)

    def file_document(self) -> Document:
        """Return the record as it is written to its own JSON file."""
        return self.model_dump(mode="json")


class Mark(Record):
    """A named position in the event stream, such as where the conversation log was cleared, or a named count."""

    table = "marks"
    key_field = "name"

    name: str
    seq: int = 0
    count: int = 0
