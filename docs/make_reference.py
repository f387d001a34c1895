"""Write reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Protocol

PACKAGES = [
    "auditory",
    "features",
    "classifiers",
    "corpora",
    "corpora.public",
    "evaluation",
    "pipeline",
    "reports",
]
PAGE = Path(__file__).with_name("reference.md")
_LISTS = {"Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}
_OPENING = """# Reference

Every public name, from its docstring. `python docs/make_reference.py` writes this page. The examples take
`numpy` as `np` and `pandas` as `pd`, and the name that they show as imported."""


def public(package: str) -> dict[str, object]:
    """The public names of one package, in alphabetical order."""
    module = import_module(f"cochlearn.{package}")
    return {name: getattr(module, name) for name in sorted(module.__all__, key=lambda n: (n.lower(), n))}


def members(kind: type) -> dict[str, object]:
    """A class's public methods and properties, without those that it inherits from a library."""
    data = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else ()
    found: dict[str, object] = {}
    for name in dir(kind):
        if name.startswith("_") or name in data:
            continue
        member = getattr(kind, name, None)
        member = property(member.func) if isinstance(member, cached_property) else member
        function = member.fget if isinstance(member, property) else member
        if inspect.isroutine(function) and _is_ours(function):
            found[name] = member
    return found


def _is_ours(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("cochlearn.")


def sections(thing: object) -> dict[str, str]:
    """A numpydoc docstring by its headings. The opening text is under ""."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return {
        head: text.strip("\n") for head, text in zip(["", *rest[::2]], [opening, *rest[1::2]], strict=True)
    }


def entries(section: str) -> Iterator[tuple[str, str, str]]:
    """The names, type and description of each entry of a section such as Parameters."""
    for entry in re.split(r"\n+(?=\S)", section):
        head, _, description = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        yield names.strip(), kind.strip(), " ".join(description.split())


def is_definition(thing: object) -> bool:
    """Whether it is a function or a class, and not a constant or a type alias."""
    return inspect.isclass(thing) or inspect.isroutine(getattr(thing, "__wrapped__", thing))


def parameters(thing: object) -> list[inspect.Parameter]:
    """What a caller can pass. A constructor that is Python's own, such as an exception's, has nothing."""
    if not callable(thing) or (inspect.isclass(thing) and not _has_constructor(thing)):
        return []
    return [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]


def _has_constructor(kind: type) -> bool:
    ours = [vars(base) for base in kind.__mro__ if _is_ours(base) and Protocol not in base.__bases__]
    return any("__init__" in names or "__new__" in names for names in ours)


def _literal(value: object) -> str:
    """A value as source text, or "..." where its repr could differ between machines."""
    if type(value) is float:
        return repr(float(f"{value:.12g}"))
    if value is None or type(value) in (bool, int, str):
        return repr(value)
    if type(value) is tuple:
        return f"({_literal(value[0])},)" if len(value) == 1 else f"({', '.join(map(_literal, value))})"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    return value.__name__ if inspect.isfunction(value) or inspect.isclass(value) else "..."


def _signature(name: str, thing: object) -> str:
    """The call without its annotations, whose text depends on the versions of Python and NumPy."""
    words: list[str] = []
    for each in parameters(thing):
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        word = str(each.replace(annotation=each.empty, default=each.empty))
        words.append(word if each.default is each.empty else f"{word}={_literal(each.default)}")
    line = f"{name}({', '.join(words)})"
    return line if len(line) <= 100 else f"{name}(\n" + "".join(f"    {word},\n" for word in words) + ")"


def _prose(text: str) -> Iterator[str]:
    """Paragraphs as Markdown, with examples and indented listings in fences."""
    for block in filter(str.strip, re.split(r"\n\n+", text)):
        words, prompt, example = block.partition(">>> ")
        if words.startswith("    "):
            yield f"```text\n{textwrap.dedent(words)}\n```"
        elif words.strip():
            yield re.sub(r"::$", ":", words.strip()).replace("``", "`")
        if prompt:
            yield f"```pycon\n{prompt}{example}\n```"


def _bullet(names: str, kind: str, description: str) -> str:
    head = f"`{names}` ({kind})" if kind else f"`{names}`"
    return f"- {head}: {description.replace('``', '`')}" if description else f"- {head}"


def _describe(name: str, thing: object, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    if not is_definition(thing) and not isinstance(thing, property):  # its docstring would be its type's
        yield f"```python\n{name} = {_literal(thing)}\n```"
        return
    if callable(thing):
        yield f"```python\n{_signature(name, thing)}\n```"
    for heading, text in sections(thing).items():
        if heading and text:
            yield f"**{heading}**"
        if heading in _LISTS and text:
            yield "\n".join(_bullet(*entry) for entry in entries(text))
        else:
            yield from _prose(text)
    if inspect.isclass(thing):
        for member, each in members(thing).items():
            yield from _describe(f"{name}.{member}", each, level + 1)


def page() -> str:
    """The whole page."""
    links = (f"- [cochlearn.{name}](#cochlearn{name.replace('.', '')})" for name in PACKAGES)
    blocks = [_OPENING, "\n".join(links)]
    for package in PACKAGES:
        things = public(package)
        blocks += [f"## cochlearn.{package}", *_prose(sections(import_module(f"cochlearn.{package}"))[""])]
        blocks.append(", ".join(f"[`{name}`](#{name.lower()})" for name in things))
        for name, thing in things.items():
            blocks += _describe(name, thing, 3)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
