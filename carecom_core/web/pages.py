"""Pages from templates. Every name is escaped, so it stays text."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

STATIC = Path(__file__).with_name("static")


def page(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.globals["import_map"] = _import_map
    return environment


def _import_map(*scripts: str) -> dict[str, Any]:
    """A page that is opened as a file may not import another file, so its modules go inside it."""

    def inlined(name: str) -> str:
        source = (STATIC / name).read_bytes().replace(b'from "./', b'from "carecom/')
        return "data:text/javascript;base64," + base64.b64encode(source).decode()

    return {"imports": {f"carecom/{name}": inlined(name) for name in scripts}}
