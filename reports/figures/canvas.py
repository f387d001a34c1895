"""The style that all figures share, and saving them. Nothing here touches pyplot or global settings."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, NullFormatter

from ...runtime import StrPath
from ...runtime.output import staged_file
from ..text import printable

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222", "#999999")
"""Okabe and Ito's palette for colour-blind readers, with grey for its yellow, which is faint on white."""

PAGE_WIDTH = 6.7
"""Inches across the text of a journal page."""

FORMATS = ("png", "svg", "pdf")

# Matplotlib ships DejaVu Sans, which has the whole IPA. The others fill in other scripts where installed.
_FALLBACK_FONTS = (
    *("Noto Sans", "Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed height spares measuring every tick label
    "figure.titlesize": 9.5,
    "figure.labelsize": 8.5,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays editable, and a browser can find a font for any script
    "svg.hashsalt": "cochlearn",  # with no date either, the same figure gives the same bytes
    "svg.image_inline": True,
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]


@contextmanager
def styled() -> Iterator[None]:
    """Apply the shared style inside a ``with`` block, or to a function decorated with ``@styled()``.

    Returns
    -------
    context manager
        Matplotlib's settings are put back when it ends.

    Examples
    --------
    >>> with styled():
    ...     matplotlib.rcParams["font.size"]
    8.5
    """
    with matplotlib.rc_context({**_STYLE, "font.family": _fonts()}):
        yield


class PlainFigure(Figure):
    """A figure whose text is never read as mathematics, and which shows itself in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        with styled():  # tick labels are made while drawing
            for axis in (axis for axes in self.axes for axis in (axes.xaxis, axes.yaxis)):
                if isinstance(axis.get_major_formatter(), LogFormatter):  # it would write mathematics
                    axis.set_major_formatter("{x:g}")
                    axis.set_minor_formatter(NullFormatter())
            for text in self.findobj(Text):
                text.set_parse_math(False)
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=130)


@styled()
def new_figure(
    rows: int = 1, columns: int = 1, *, width: float = PAGE_WIDTH, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A figure in the shared style. Decorate the function that fills it with ``@styled()``.

    Parameters
    ----------
    rows, columns : int
        The grid of panels.
    width, height : float
        In inches. Text is sized for printing at this size.
    **options
        For `matplotlib.figure.Figure.subplots`, such as ``sharex`` or ``squeeze``.

    Returns
    -------
    figure : Figure
    axes : Axes or array of Axes

    Examples
    --------
    >>> figure, axes = new_figure(1, 2, sharey=True)
    >>> len(axes)
    2
    """
    figure = PlainFigure(figsize=(width, height or 0.5 + 2.1 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def add_legend(
    owner: Figure | Axes, handles: Sequence[Artist], labels: Sequence[object], **options: Any
) -> None:
    """Add a legend of users' labels. Matplotlib's own would drop those that begin with an underscore.

    Parameters
    ----------
    owner : Figure or Axes
    handles : sequence of artists
    labels : sequence
        One for each handle.
    **options
        For Matplotlib's ``legend``, such as ``loc``.

    Returns
    -------
    None

    Examples
    --------
    >>> figure, axes = new_figure()
    >>> add_legend(axes, axes.plot([0, 1]), ["_root"])
    >>> axes.get_legend().get_texts()[0].get_text()
    '_root'
    """
    legend = owner.legend(handles, ["-"] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(printable(label, 56))


@styled()
def figure_bytes(figure: Figure, kind: str, *, dpi: float = 300) -> bytes:
    """The figure as a ``png``, ``svg`` or ``pdf`` file in memory."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        if kind == "svg":  # the viewer's fonts draw the text
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    # Laying out costs more than drawing, and a figure is usually saved in several formats.
    figure.set_layout_engine(None)
    return buffer.getvalue()


def figure_format(path: StrPath) -> str:
    """The format that a figure's file name asks for. Raises `ValueError` if there is no such format.

    Parameters
    ----------
    path : path

    Returns
    -------
    str
        ``png``, ``svg`` or ``pdf``.

    Examples
    --------
    >>> figure_format("ear.PDF")
    'pdf'
    """
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise ValueError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    return kind


def save_figure(figure: Figure, path: StrPath, *, dpi: float = 300) -> None:
    """Save a figure as PNG, SVG or PDF, by the ending of `path`. The first save fixes its layout.

    The file appears whole or not at all.

    Parameters
    ----------
    figure : Figure
    path : path
    dpi : float
        Of a PNG file, and of the images within the others.

    Returns
    -------
    None

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save_figure(new_figure()[0], Path(folder, "empty.svg"))
    """
    content = figure_bytes(figure, figure_format(path), dpi=dpi)
    with staged_file(path) as stage:
        stage.write_bytes(content)
