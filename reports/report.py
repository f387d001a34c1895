"""The one report writer: a page that needs no network and no script, and its tables and figures as files."""

import base64
import html
import io
import json
import wave
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Self
from urllib.parse import quote

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..runtime import StrPath
from ..runtime.changes import blaming
from ..runtime.output import staged_folder
from ..runtime.tables import write_table
from ..runtime.wording import counted
from .figures.canvas import figure_bytes, save_figure, styled
from .libraries import versions
from .tables import latex_table, markdown_table, printed_columns
from .text import printable

_SYNTHETIC = "This data is synthetic."
_DPI = 200  # of a PNG file, and of the images within an SVG file


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__)),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def _data_address(content: bytes, media_type: str) -> Markup:
    return Markup(f"data:{media_type};base64,{base64.b64encode(content).decode()}")


@styled()
def _mark_synthetic(figure: Figure) -> None:
    title = figure.get_suptitle()
    if not title:
        figure.suptitle("Synthetic data", x=0.01, ha="left", fontsize=8, color="#666666")
    elif "synthetic" not in title.lower():
        figure.suptitle(f"{title} (synthetic)")


class Report:
    """A page, built from the top down, and the files that go with it.

    All text is shown as typed, never read as markup. Each method that adds something returns the report.

    Parameters
    ----------
    title : str
    lead : str
        The result in a sentence or two.
    notice : str, optional
        What a reader must know before anything else.
    synthetic : bool
        Say that the data is synthetic: in the notice unless that says so, on each figure, under each Markdown
        and LaTeX table, and in a column `synthetic` of each CSV file of results.

    Examples
    --------
    >>> report = Report("Stress", "The RVM tells stressed from unstressed vowels.")
    >>> report = report.heading("Scores").table(pd.DataFrame({"auc": [0.91]}), "By speaker.", name="summary")
    >>> "0.910" in report.html()
    True
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     report.write(folder)
    ...     sorted(file.name for file in Path(folder).glob("[!.]*"))
    ['report.html', 'summary.csv', 'summary.md', 'summary.tex']
    """

    def __init__(self, title: str, lead: str, notice: str | None = None, *, synthetic: bool = False) -> None:
        if synthetic and "is synthetic" not in (notice or ""):
            notice = f"{_SYNTHETIC} {notice or 'The results say nothing about real speech.'}"
        self.title, self.lead, self.notice, self.synthetic = title, lead, notice, synthetic
        self._blocks: list[dict[str, object]] = []
        self._counts: Counter[str] = Counter()
        self._files: dict[str, bytes] = {}  # a name may start with a subfolder
        self._frames: dict[str, pd.DataFrame] = {}
        self._figures: dict[str, Figure] = {}

    def _add(self, kind: str, **content: object) -> Self:
        self._counts[kind] += 1
        self._blocks.append({"kind": kind, "number": self._counts[kind], **content})
        return self

    def heading(self, text: str) -> Self:
        """Start a section called `text`, which the list of contents links to."""
        return self._add("heading", text=text)

    def paragraph(self, text: str) -> Self:
        """Add `text` as a paragraph."""
        return self._add("paragraph", text=text)

    def bullets(self, lines: Iterable[str]) -> Self:
        """Add `lines` as a list."""
        return self._add("bullets", lines=list(lines))

    def table(
        self,
        frame: pd.DataFrame,
        caption: str = "",
        *,
        name: str | None = None,
        formats: Mapping[str, str] | None = None,
        headings: Mapping[str, str] | None = None,
        max_rows: int = 200,
        published: bool = False,
    ) -> Self:
        """Add a numbered table.

        Parameters
        ----------
        frame, formats
            As for `markdown_table`.
        caption : str
        name : str, optional
            Also write it whole as NAME.md and NAME.tex, and as NAME.csv unless `data` gives that name.
        headings : mapping, optional
            What to print in place of the columns' names. NAME.csv keeps the names.
        max_rows : int
            On the page, rows past this many are only counted.
        published : bool
            The table quotes someone else's results, so it is never marked as synthetic.

        Returns
        -------
        Report
        """
        if name:
            self._frames.setdefault(name, frame if published else self._marked(frame))
        if headings:
            frame = frame.rename(columns=headings)
            formats = {headings.get(column, column): spec for column, spec in (formats or {}).items()}
        if name:
            note = _SYNTHETIC if self.synthetic and not published else ""
            self._files[f"{name}.md"] = markdown_table(frame, formats=formats, note=note).encode()
            tabular = latex_table(frame, formats=formats, note=note)
            self._files[f"{name}.tex"] = f"% {printable(caption)}\n{tabular}".encode()
        columns = printed_columns(frame.head(max_rows), formats)
        shown = min(len(frame), max_rows)
        return self._add("table", columns=columns, caption=caption, shown=shown, total=len(frame))

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(synthetic="yes") if self.synthetic and "synthetic" not in frame else frame

    def data(self, name: str, frame: pd.DataFrame) -> Self:
        """Write `frame`, without its index, as NAME.csv. It is not shown on the page."""
        self._frames[name] = self._marked(frame)
        return self

    def figure(self, figure: Figure, caption: str = "", *, name: str | None = None) -> Self:
        """Add a numbered figure, in vector form.

        Parameters
        ----------
        figure : Figure
            It must be finished. In a report of synthetic data, its title is made to say so.
        caption : str
        name : str, optional
            Also write it as NAME.png and NAME.svg, and as NAME.pdf if `write` is asked to.

        Returns
        -------
        Report
        """
        if self.synthetic:
            _mark_synthetic(figure)
        svg = figure_bytes(figure, "svg", dpi=_DPI)
        if name:
            self._files[f"{name}.svg"], self._figures[name] = svg, figure
        width, height = (round(118 * inches) for inches in figure.get_size_inches())
        source = _data_address(svg, "image/svg+xml")
        return self._add("figure", source=source, caption=caption, width=width, height=height)

    def audio(self, samples: ArrayLike, fs: float, caption: str = "", *, name: str | None = None) -> Self:
        """Add a player for one channel of `samples` at `fs` hertz. All clips get the same peak level.

        With a `name`, the sound is not in the page, which plays it from report_audio/NAME.wav.
        """
        sound = np.asarray(samples, float)
        if sound.ndim != 1 or not np.isfinite(sound).all():
            raise ValueError(f"{caption or 'audio'}: give one channel of finite samples")
        sound = sound * (0.7 * 32767 / (np.abs(sound).max(initial=0) or 1))
        # A cut from running speech would click, and some players swallow a very short clip.
        fade = np.linspace(0, 1, min(round(0.003 * fs), len(sound) // 2))
        sound[: len(fade)] *= fade
        sound[len(sound) - len(fade) :] *= fade[::-1]
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, round(fs), 0, "NONE", ""))
            file.writeframes(np.pad(sound, round(0.05 * fs)).round().astype(np.int16).tobytes())
        if not name:
            return self._add("audio", source=_data_address(buffer.getvalue(), "audio/wav"), caption=caption)
        file = f"report_audio/{name}.wav"
        self._files[file] = buffer.getvalue()
        return self._add("audio", source=quote(file), caption=caption)

    def skipped(self, frame: pd.DataFrame) -> Self:
        """Add the section on the tokens in `frame`, each with its `reason`, and write skipped.csv."""
        self._frames["skipped"] = frame
        self.heading("Skipped tokens")
        if frame.empty:
            return self.paragraph("Every token was used.")
        table = frame.dropna(axis=1, how="all")
        if "path" in table:  # a report is passed on, so it names no folders
            paths = table["path"].fillna("").astype(str)
            pairs = zip(paths, table["reason"], strict=True)
            reasons = [str(why).replace(path, Path(path).name) for path, why in pairs]
            table = table.assign(path=[Path(path).name for path in paths], reason=reasons)
        table = table[[*table.columns.drop("reason").drop("annotation", errors="ignore")[:4], "reason"]]
        commonest = table["reason"].value_counts().head(5)
        self.bullets(f"{counted(count, 'token')}: {reason}." for reason, count in commonest.items())
        caption = f"{counted(len(frame), 'token')} could not be used; see skipped.csv."
        return self.table(table, caption, max_rows=10)

    def settings(self, mapping: Mapping[str, object]) -> Self:
        """Write `mapping` and the libraries' `versions` as settings.json, and add a line of the versions."""
        used = versions()
        text = json.dumps({**mapping, "versions": used}, indent=2, default=str)
        self._files["settings.json"] = f"{text}\n".encode()
        line = ", ".join(f"{name} {number}" for name, number in used.items())
        return self.paragraph(f"Versions: {line}. settings.json holds every setting.")

    def html(self) -> str:
        """The whole page."""
        return _template().render(title=self.title, lead=self.lead, notice=self.notice, blocks=self._blocks)

    def write(self, folder: StrPath, inputs: Iterable[StrPath] = (), *, pdf: bool = False) -> None:
        """Write report.html and every named table and figure. All of them appear, or none.

        Parameters
        ----------
        folder : path
            What an earlier report left in it is replaced or removed. Any other file stays, and so does one
            that has been edited; if it is in the way, `ValueError` is raised.
        inputs : iterable of paths
            Files that must not be replaced. If one would be, `ValueError` is raised.
        pdf : bool
            Also write the figures as PDF, which takes longer than PNG and SVG together.
        """
        with staged_folder(folder, inputs, job="report") as stage:
            for name, content in {**self._files, "report.html": self.html().encode()}.items():
                with blaming(stage / name):
                    (stage / name).parent.mkdir(parents=True, exist_ok=True)
                    (stage / name).write_bytes(content)
            for name, frame in self._frames.items():
                write_table(frame, stage / f"{name}.csv")
            for name, figure in self._figures.items():
                save_figure(figure, stage / f"{name}.png", dpi=_DPI)
                if pdf:
                    save_figure(figure, stage / f"{name}.pdf")

    def _repr_html_(self) -> str:
        # In a frame, the page's style cannot leak into the notebook.
        page = html.escape(self.html())
        return f'<iframe srcdoc="{page}" style="width:100%;height:42em;border:0"></iframe>'
