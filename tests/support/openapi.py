"""GitHub's published description of its REST API, as a check on both sides of a call."""

import functools
import json
import re

import jsonschema

from support.sandbox import PROGRAMS

BLANK = {"string": "", "integer": 1, "number": 1, "boolean": False, "array": []}


@functools.cache
def description():
    def with_nulls(node):  # OpenAPI 3.0 has its own way to allow null.
        if node.get("nullable") is True and isinstance(node.get("type"), str):
            node["type"] = [node["type"], "null"]
            node.get("enum", []).append(None)
        return node

    return json.loads((PROGRAMS.parent / "api.github.com.json").read_bytes(), object_hook=with_nulls)


def resolved(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"].split("/")[1:], description())
    return node


def validate(value, schema):
    jsonschema.Draft4Validator({"allOf": [schema], "components": description()["components"]}).validate(value)


class Operation:
    def __init__(self, method, template):
        self._spec = description()["paths"][template][method.lower()]

    def check_request(self, query, body):
        parameters = {each["name"]: each["schema"] for each in map(resolved, self._spec.get("parameters", ()))}
        for name, value in query.items():
            validate(int(value) if re.fullmatch(r"\d+", value) else value, parameters[name])
        if body is not None:
            schema = self._spec["requestBody"]["content"]["application/json"]["schema"]
            validate(body, schema)
            assert body.keys() <= schema["properties"].keys()

    def reply(self, status, value):
        """`value` with all else that the description requires, checked."""
        schema = resolved(self._spec["responses"][str(status)])["content"]["application/json"]["schema"]
        validate(whole := completed(value, schema), schema)
        return whole


def completed(value, schema):
    schema = resolved(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return completed(value, choices[0])
    kind = schema.get("type", "object")
    if value is ...:
        if isinstance(kind, list):
            return None
        value = schema["enum"][0] if "enum" in schema else BLANK.get(kind, {})
    if isinstance(value, list):
        return [completed(each, schema["items"]) for each in value]
    if isinstance(value, dict) and "properties" in schema:
        given = dict.fromkeys(schema.get("required", ()), ...) | value
        return {key: completed(item, schema["properties"][key]) for key, item in given.items()}
    return value
