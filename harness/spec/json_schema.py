"""JSON Schemas, made from the models. They check keys and words; the loaders check the rest."""

import json
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from harness.core.results import RunResult
from harness.spec import json_forms as forms
from harness.spec.cluster import ClusterSpec
from harness.spec.json_forms import Schema
from harness.spec.readers import SCHEMA
from harness.spec.scenario import Scenario

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SCALARS = {
    str: forms.TEXT,
    Path: forms.TEXT,
    bytes: forms.TEXT,  # the path of the file that holds them
    bool: forms.ref("truth"),
    int: forms.ref("whole-number"),
    float: forms.ref("duration"),
}


def schema_files(kinds: Iterable[str]) -> dict[str, str]:
    return {f"{kind}.schema.json": json.dumps(json_schema(kind), indent=2) + "\n" for kind in kinds}


def json_schema(kind: str) -> Schema:
    head = {"$schema": _DIALECT, "title": f"gpu-harness {kind} file"}
    if kind == "results":
        return head | RunResult.model_json_schema() | head
    body = _mapping(Scenario if kind == "scenario" else ClusterSpec)
    version = {"enum": [SCHEMA, str(SCHEMA), None], "default": SCHEMA}
    body["properties"] = {"schema": version} | body["properties"]
    if kind == "scenario":
        body["anyOf"] = [{"required": ["matrix"]}, {"required": ["include"]}]
    return head | body | {"$defs": forms.definitions_for(body)}


def _mapping(model: type[BaseModel]) -> Schema:
    properties, required = {}, []
    for name, field in model.model_fields.items():
        place = f"{model.__name__}.{name}"
        if place in forms.NOT_IN_FILES:
            continue
        form = forms.BY_FIELD.get(place) or forms.BY_FIELD.get(name) or _form(field.annotation)
        if field.is_required() and place not in forms.FILLED_IN:
            required.append(name)
        else:  # A key with no value counts as left out.
            form = forms.either(form, {"type": "null"}) | _default(field)
        properties[name] = form
    return forms.closed(properties, required)


def _default(field: FieldInfo) -> Schema:
    return {"default": field.default} if isinstance(field.default, str | int | float) else {}


def _form(annotation: Any) -> Schema:
    """How a file writes a value of this type."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _form(arguments[0])
    if known := _SCALARS.get(annotation) or forms.BY_TYPE.get(annotation):
        return known
    if origin is Literal:
        return forms.words(arguments)
    if origin in (Union, UnionType):
        return forms.either(*(_form(each) for each in arguments if each is not NoneType))
    if origin is tuple:
        return forms.one_or_list(_form(arguments[0]))
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _form(arguments[1])}
    if issubclass(annotation, Enum):
        return forms.words([each.value for each in annotation])
    shorthand = forms.SHORTHANDS.get(annotation)
    return forms.either(_mapping(annotation), shorthand) if shorthand else _mapping(annotation)
