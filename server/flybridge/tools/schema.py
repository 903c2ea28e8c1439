"""Flat JSON schemas. Several hosts refuse `$ref`, `anyOf`, type lists and arrays without `items`."""

from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]
_KEPT = ("type", "enum", "required", "minimum", "maximum")


@cache
def schema_of(model: type[BaseModel]) -> Schema:
    generated = model.model_json_schema()
    definitions = generated.get("$defs", {})

    def flatten(node: Schema) -> Schema:
        if "$ref" in node:
            flat = flatten(definitions[node["$ref"].rpartition("/")[2]])
        elif "anyOf" in node:
            # Keep the last choice. A dependency is `int | str`, and only a string can hold either a name or an id.
            flat = flatten([choice for choice in node["anyOf"] if choice.get("type") != "null"][-1])
        else:
            flat = {key: node[key] for key in _KEPT if key in node}
            if flat.get("maximum", 0) > 1_000 or "maximum" not in flat:  # a technical bound, not worth a model's tokens
                flat.pop("minimum", None)
                flat.pop("maximum", None)
            if "properties" in node:
                flat["properties"] = {name: flatten(field) for name, field in node["properties"].items()}
                return flat  # an object's description is its class's docstring, which is not meant for models
            if "items" in node:
                flat["items"] = flatten(node["items"])
        if "description" in node:
            return flat | {"description": node["description"]}
        return flat

    return flatten(generated)
