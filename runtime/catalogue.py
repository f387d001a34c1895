"""Ears, feature sets and classifiers by name. Listing the names imports none of them."""

import os
import pkgutil
import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Generic, Self, TypeVar

Declaration = TypeVar("Declaration")


class Catalogue(Generic[Declaration]):
    """Where each declaration of one `kind` stands, as `module:NAME` below `package`."""

    def __init__(self, kind: str, package: str | None, places: Mapping[str, str]) -> None:
        self.kind, self.package, self.places = kind, package, places

    @classmethod
    def of_folder(cls, kind: str, package: str, file: str, attribute: str) -> Self:
        """The modules beside `file`. Each declares, as `attribute`, the thing that it is named after."""
        modules = pkgutil.iter_modules([os.path.dirname(file)])
        return cls(kind, package, {module.name: f"{module.name}:{attribute}" for module in modules})

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __getitem__(self, name: str) -> Declaration:
        if (place := self.places.get(name.strip().lower())) is None:
            raise ValueError(f"unknown {self.kind} {name!r}; choose from {', '.join(self)}")
        module, attribute = place.split(":")
        return getattr(import_module(f".{module}", self.package), attribute)


def check_name(name: str) -> None:
    """Refuse a name that holds a mark with a meaning, as in `sketch@mel+pitch` or `energy.1`."""
    if not re.fullmatch(r"[^.,+\s]+", name):
        raise ValueError(f"the name {name!r} must not be blank, or hold a space, a stop, a comma or a plus")
