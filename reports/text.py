"""Users' text, made safe to print in any format."""

import re

# Control codes, lone surrogates (from undecodable file names), non-characters, and the marks that
# reverse the direction of whatever follows. XML, LaTeX or UTF-8 refuses each, or a reader is misled.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(value: object, limit: int | None = None) -> str:
    r"""`value` as one line of text; past `limit` characters, its middle gives way to an ellipsis.

    Parameters
    ----------
    value : object
    limit : int, optional

    Returns
    -------
    str

    Examples
    --------
    >>> printable("a very long\nlabel", 10)
    'a very…bel'
    """
    text = _UNPRINTABLE.sub(" ", str(value))
    if limit is None or len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[len(text) - tail :]}"
