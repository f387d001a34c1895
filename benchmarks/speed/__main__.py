"""Run the speed suite, and print its tables as Markdown."""

import os
import platform
import re
from importlib import import_module
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from llvmlite import binding
from threadpoolctl import threadpool_limits

from ...reports import markdown_table
from ...runtime.lanes import LANES
from .timing import Row

PARTS = (
    "ear",
    "sets",
    "jobs",
    "machines",
    "sequences",
    "listeners",
    "evaluation",
    "analyses",
    "phonetics",
    "corpora",
)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _seconds(value: float) -> str:
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{_figure(value * scale)} {unit}"


def _ratio(row: Row, peer: str) -> str:
    ratio = row.peers[peer] / row.cost
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def _peak(row: Row) -> str:
    return "" if row.peak_mb is None else f"{row.peak_mb:,.0f}" if row.peak_mb >= 10 else f"{row.peak_mb:.1f}"


def _listed(rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "task": row.task,
            "input": row.input,
            "time": _seconds(row.cost),
            "peak MB": _peak(row),
            "speed against peers": "; ".join(f"{_ratio(row, peer)} {peer}" for peer in row.peers),
            "note": row.note,
        }
        for row in rows
    )
    return table.loc[:, (table != "").any()]


def _crossed(rows: list[Row]) -> pd.DataFrame:
    """A column for each input, where every task has one peer."""
    table: dict[str, dict[str, str]] = {}
    for row in rows:
        (peer,) = row.peers
        cell = f"{_seconds(row.cost)}, {_ratio(row, peer)}, {_peak(row)} MB"
        table.setdefault(row.task, {"task": row.task, "peer": peer})[row.input] = cell
    return pd.DataFrame(table.values())


def main(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}. Default: all.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Add the largest inputs.")] = False,
    page: Annotated[Path | None, typer.Option(help="Also replace the tables in this Markdown file.")] = None,
) -> None:
    """Time cochlearn beside its peers, on the data in COCHLEARN_DATA or else on synthetic input."""
    if unknown := set(parts or ()).difference(PARTS):
        raise typer.BadParameter(f"there is no part {unknown.pop()!r}")
    data = Path(os.environ["COCHLEARN_DATA"]).resolve() if os.environ.get("COCHLEARN_DATA") else None
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    machine = (
        f"Measured on {binding.get_host_cpu_name()}, {os.cpu_count()} cores, {32 * LANES}-bit vectors, "
        f"Python {platform.python_version()}{'' if data else ', with synthetic input'}."
    )
    for part in parts or PARTS:
        module = import_module(f".{part}", __package__)
        with threadpool_limits(1):
            rows = list(module.rows(data, full))
        text = f"{markdown_table((_crossed if part == 'sets' else _listed)(rows)).strip()}\n\n{machine}\n"
        print(f"## {part}\n\n{text}", flush=True)
        if page:
            block = re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
            page.write_text(block.sub(text.replace("\\", r"\\"), page.read_text("utf-8"), count=1), "utf-8")


if __name__ == "__main__":
    typer.run(main)
