"""Find out before the work whether its report can be written. This loads no drawing library."""

from collections.abc import Iterable

from ..runtime import StrPath
from ..runtime.output import check_folder


def check_report(
    folder: StrPath,
    *,
    tables: Iterable[str] = (),
    data: Iterable[str] = (),
    figures: Iterable[str] = (),
    pdf: bool = False,
    inputs: Iterable[StrPath] = (),
) -> None:
    """Raise `ValueError` if `Report.write` would refuse a report with parts of these names."""
    names = ["report.html", "settings.json", "skipped.csv", *(f"{name}.csv" for name in data)]
    names += [f"{name}.{kind}" for name in tables for kind in ("csv", "md", "tex")]
    kinds = ("png", "svg", "pdf") if pdf else ("png", "svg")
    check_folder(folder, [*names, *(f"{name}.{kind}" for name in figures for kind in kinds)], inputs)
