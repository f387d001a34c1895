"""A report as one HTML file that needs no network, no other file and no script."""

import base64
import html
import io
import wave
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Self

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .figures.canvas import figure_bytes
from .tables import printed_columns
from .text import printable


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


class Page:
    """A report, built from the top down. All text is shown as typed, never read as markup.

    Parameters
    ----------
    title : str
    lead : str
        The result in a sentence or two.
    notice : str, optional
        What a reader must know before anything else, such as that the data is synthetic.

    Examples
    --------
    >>> page = Page("Stress", "The RVM tells stressed from unstressed vowels.")
    >>> page = page.heading("Scores").table(pd.DataFrame({"auc": [0.91]}), "Held-out speakers.")
    >>> "0.910" in page.html()
    True
    """

    def __init__(self, title: str, lead: str, notice: str | None = None) -> None:
        self.title, self.lead, self.notice = title, lead, notice
        self._blocks: list[dict[str, Any]] = []
        self._counts: Counter[str] = Counter()

    def _add(self, kind: str, **content: Any) -> Self:
        self._counts[kind] += 1
        self._blocks.append({"kind": kind, "number": self._counts[kind], **content})
        return self

    def heading(self, text: str) -> Self:
        """Start a section, which the list of contents links to."""
        return self._add("heading", text=text)

    def paragraph(self, text: str) -> Self:
        """Add a paragraph."""
        return self._add("paragraph", text=text)

    def bullets(self, lines: Iterable[str]) -> Self:
        """Add a list."""
        return self._add("bullets", lines=list(lines))

    def table(
        self,
        frame: pd.DataFrame,
        caption: str = "",
        *,
        formats: Mapping[str, str] | None = None,
        max_rows: int = 200,
    ) -> Self:
        """Add a numbered table, printed as by `markdown_table`. Rows past `max_rows` are only counted."""
        columns = printed_columns(frame.head(max_rows), formats)
        shown = min(len(frame), max_rows)
        return self._add("table", columns=columns, caption=caption, shown=shown, total=len(frame))

    def figure(self, figure: Figure, caption: str = "") -> Self:
        """Add a numbered figure, as it is now, in vector form."""
        source = _data_address(figure_bytes(figure, "svg", dpi=200), "image/svg+xml")
        width, height = (round(118 * inches) for inches in figure.get_size_inches())
        return self._add("figure", source=source, caption=caption, width=width, height=height)

    def audio(self, samples: ArrayLike, fs: float, caption: str = "") -> Self:
        """Add a player for one channel of sound. Every clip is brought to the same peak level."""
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
        return self._add("audio", source=_data_address(buffer.getvalue(), "audio/wav"), caption=caption)

    def html(self) -> str:
        """The whole page. Write it as UTF-8."""
        return _template().render(title=self.title, lead=self.lead, notice=self.notice, blocks=self._blocks)

    def _repr_html_(self) -> str:
        # In a frame, the page's style cannot leak into the notebook.
        return (
            f'<iframe srcdoc="{html.escape(self.html())}" style="width:100%;height:42em;border:0"></iframe>'
        )
