"""The API's reference page, drawn from its OpenAPI schema. The stock viewers fail our content policy or axe."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from inspector.engine.jsondata import Json


class Reference(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **arguments: Any) -> HttpResponse:
        schema = api.get_openapi_schema()
        operations = [
            _operation(method, path, operation)
            for path, methods in schema["paths"].items()
            for method, operation in methods.items()
        ]
        objects = {
            name: [_field(field, spec) for field, spec in shape["properties"].items()]
            for name, shape in schema["components"]["schemas"].items()
            if "properties" in shape and not name.startswith(("Page_", "Paging")) and not name.endswith("Query")
        }
        return render(request, "api/reference.html", {"operations": operations, "objects": objects})


def _operation(method: str, path: str, operation: Json) -> Json:
    status, response = next(iter(operation["responses"].items()))
    answer = _type_of(response["content"]["application/json"]["schema"])
    return {
        "method": method.upper(),
        "path": path,
        "description": operation["description"],
        "query": [_field(one["name"], one["schema"]) for one in operation["parameters"] if one["in"] == "query"],
        "status": status,
        "is_paged": answer.startswith("Page_"),
        "answer": answer.removeprefix("Page_").removesuffix("_"),
    }


def _field(name: str, spec: Json) -> Json:
    return {"name": name, "type": _type_of(spec), "about": spec.get("description", ""), "default": spec.get("default")}


def _type_of(spec: Json) -> str:
    match spec:
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2]
        case {"anyOf": options} | {"allOf": options}:
            return " or ".join(map(_type_of, options))
        case {"enum": values}:
            return ", ".join(filter(None, values))
        case {"items": item}:
            return f"list of {_type_of(item)}"
    return str(spec.get("format") or spec.get("type") or "any JSON")
