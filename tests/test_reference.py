"""The reference page is current, and the docstrings that make it are complete."""

import inspect
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

reference = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_reference.py")))


def undocumented(thing, *headings):
    """The parameters that none of these sections names."""
    sections = reference.sections(thing)
    heads = [names for heading in headings for names, _, _ in reference.entries(sections.get(heading, ""))]
    named = set(re.findall(r"\w+", " ".join(heads)))
    return [
        each.name for each in reference.parameters(thing) if each.name not in named and each.name[0] != "_"
    ]


def gaps(thing, example=True):
    """What the docstring of a function or class lacks."""
    sections = reference.sections(thing)
    missing = [] if sections[""] else ["a summary"]
    if inspect.isclass(thing):
        missing += undocumented(thing, "Parameters", "Attributes")
        if not sections.keys() & {"Parameters", "Attributes"} and not issubclass(thing, Exception):
            missing.append("Parameters or Attributes")
    else:
        missing += undocumented(thing, "Parameters", "Other Parameters")
        returns = inspect.signature(thing).return_annotation not in (None, "None")
        if returns and not sections.keys() & {"Returns", "Yields"}:
            missing.append("Returns")
    if example and ">>> " not in sections.get("Examples", ""):
        missing.append("Examples")
    return missing


def test_the_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run python docs/make_reference.py"


def test_the_page_holds_nothing_of_this_machine():
    assert not re.findall(r" at 0x\w+|<factory>|<class |site-packages", reference.page())


@pytest.mark.parametrize("package", reference.PACKAGES)
def test_public_names_are_documented(package):
    things = reference.public(package)
    found = {name: gaps(thing) for name, thing in things.items() if reference.is_definition(thing)}
    assert not {name: missing for name, missing in found.items() if missing}


def test_the_classifiers_methods_are_documented():
    for kind in reference.public("classifiers").values():
        for name, method in reference.members(kind).items():
            missing = not method.__doc__ if isinstance(method, property) else gaps(method, example=False)
            assert not missing, f"{kind.__name__}.{name}"


def test_gaps_are_noticed():
    def scale(x, *, factor=2) -> float:
        """Multiply by `factor`.

        Parameters
        ----------
        x : float
            What `factor` multiplies.
        """

    assert gaps(scale) == ["factor", "Returns", "Examples"]
