"""How results draw themselves in a notebook."""

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Drawable:
    """A result that is one panel of `reports.ear_figure`."""

    def panels(self) -> dict:
        """The keyword arguments of `ear_figure` that draw this result."""
        raise NotImplementedError

    def plot(self) -> "Figure":
        """Draw this result as a Matplotlib figure."""
        from ..reports import ear_figure

        return ear_figure(**self.panels())

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.plot().savefig(picture, format="png", dpi=110)
        return picture.getvalue()
