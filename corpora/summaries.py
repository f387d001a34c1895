"""Find the rows of a spreadsheet that are not tokens: totals, means and units."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from ..runtime.tables import as_text
from .columns import MISSING, SPEAKER_COLUMNS
from .text import fold

_SUMS = (
    "total|totals|grand total|subtotal|sum|overall|gesamt|gesamtergebnis|gesamtsumme|summe|ergebnis|insgesamt"
    "|total général|somme|totaux|total general|suma|totales|total geral|soma|totale|totale complessivo|somma"
    "|totaal|eindtotaal|som|summa|totalt|i alt|yhteensä|razem|celkem|toplam|genel toplam|σύνολο"
    "|итого|итог|общий итог|всего|сумма|合計|総計|小計|集計|合计|总计|總計|小计|汇总|합계|총합계"
)
_MEANS = (
    "mean|means|grand mean|average|grand average|avg|mittelwert|durchschnitt|moyenne|media|média|promedio"
    "|gemiddelde|medel|medelvärde|średnia|průměr|ortalama|среднее|平均|平均値|平均值|평균"
)
_OTHERS = "median|sd|stdev|std|std dev|standard deviation|min|minimum|max|maximum|count"
_WORDS = f"{_SUMS}|{_MEANS}|{_OTHERS}"
# Excel's subtotals read "S1 Total", and people add a colon or a unit.
_HEADING = rf"(?:.{{1,40}} )?({_WORDS})(?: ?\(.{{0,20}}\))? ?[:：.]?"
_UNIT = re.compile(
    r"[(\[]?(?:in )?(?:[mµμ]?s|m?secs?|(?:milli)?seconds|k?hz|hertz|db(?: ?\w{1,3})?|%|percent|st|semitones"
    r"|bark|mels?|erb|years|[cm]m|мс|с|гц|дб|秒|毫秒|ミリ秒)(?:/\w{1,4})?\.?[)\]]?"
)
_NAMING = {"path", "word", "label", *SPEAKER_COLUMNS}
_FIRST_COLUMNS, _MOST_COLUMNS, _SAMPLE = 4, 60, 200


def _numbers(values: pd.Series) -> np.ndarray:
    text = as_text(values).str.replace(",", ".")
    return np.asarray(pd.to_numeric(text, errors="coerce"), float)


def _measures(rows: pd.DataFrame) -> list[str]:
    """The columns that hold numbers in these rows, and do not name anything."""
    found = []
    for name, values in rows.items():
        filled = values[~as_text(values).str.lower().isin(MISSING)]
        if fold(str(name)) not in _NAMING and len(filled) and np.isfinite(_numbers(filled)).mean() > 0.8:
            found.append(name)
    return found


def _starts_with_units(table: pd.DataFrame) -> bool:
    cells = {name: fold(str(cell)) for name, cell in table.iloc[0].items()}
    if not any(map(_UNIT.fullmatch, cells.values())):
        return False
    given = [cells[name] for name in _measures(table.iloc[1:_SAMPLE]) if cells[name] not in MISSING]
    return any(map(_UNIT.fullmatch, given)) and not any(re.match(r"[-+.]?\d", cell) for cell in given)


def _headings(table: pd.DataFrame) -> dict[int, tuple[str, str]]:
    """For each row that has a word such as Total, its column and that word."""
    found: dict[int, tuple[str, str]] = {}
    columns = []
    for n, (name, values) in enumerate(table.items()):
        if pd.api.types.is_numeric_dtype(values):
            continue
        # Far columns are searched only at the foot, so that a wide table costs no more than a narrow one.
        first = 0 if n < _FIRST_COLUMNS or fold(str(name)) in _NAMING else max(len(table) - 10, 0)
        columns.append((str(name), as_text(values.iloc[first:])))
    if not columns:
        return found
    # All in one search, since pandas takes longer to parse the pattern than to search a column.
    text = pd.concat([cells for _, cells in columns], ignore_index=True).str.lower()
    ends = np.cumsum([len(cells) for _, cells in columns])
    for place in np.flatnonzero(text.str.fullmatch(_HEADING)).tolist():
        if match := re.fullmatch(_HEADING, text.iloc[place]):
            n = int(np.searchsorted(ends, place, "right"))
            found.setdefault(len(table) - int(ends[n]) + place, (columns[n][0], match[1]))
    if "path" in table and found:  # a row with a recording is a token
        paths = as_text(table["path"])
        return {row: each for row, each in found.items() if each[0] == "path" or not paths.iloc[row]}
    return found


def _statistics(rows: np.ndarray, word: str) -> list[np.ndarray]:
    """What a row headed by `word` may hold for each column of `rows`."""
    frame = pd.DataFrame(rows)
    if word in _OTHERS.split("|"):
        found = [frame.median(), frame.std(), frame.min(), frame.max(), frame.count()]
    else:  # a pivot table calls its mean a total
        found = [frame.mean()] if word in _MEANS.split("|") else [frame.sum(), frame.mean()]
    return [np.asarray(each, float) for each in found]


def _agrees(values: np.ndarray, statistics: list[np.ndarray]) -> bool:
    """Whether most of a row's numbers are one of the statistics, as far as they are written out."""
    decimals = np.array([len(f"{value:.6f}".rstrip("0").partition(".")[2]) for value in values])
    close = (np.abs(np.array(statistics) - values) <= 0.51 * 10.0**-decimals).any(axis=0)
    return 2 * close.sum() > np.isfinite(values).sum()


def _odd_one(values: pd.Series, row: int) -> bool:
    """Whether a row at the foot has a capitalised value of its own, below a few classes that repeat."""
    if row < len(values) - 5 or str(values.iloc[row]).islower():
        return False
    counts = as_text(values).value_counts()
    classes = counts[~counts.index.str.lower().str.fullmatch(_HEADING)]
    return bool(counts[values.iloc[row]] == 1 and len(classes) <= 50 and classes.min() >= 3)


def _totals(table: pd.DataFrame) -> list[int]:
    """The rows that sum up others. The word alone does not tell: speakers say "total" and "mean" too."""
    headings = _headings(table)
    ordinary = np.ones(len(table), bool)
    ordinary[list(headings)] = False
    if not headings or ordinary.sum() < 2:
        return []
    places, rows = np.flatnonzero(ordinary), sorted(headings)
    sample = table.iloc[places[:_SAMPLE]]
    measures = _measures(sample)
    naming = [name for name in table if name not in measures and as_text(sample[name]).ne("").mean() > 0.9]
    texts = {name: as_text(table[name].iloc[rows]).tolist() for name in naming}
    unnamed, suspects = set(), []
    for n, row in enumerate(rows):
        others = [texts[name][n] for name in naming if name != headings[row][0]]
        at_edge = not places[0] < row < places[-1]
        blank = not any(cell not in MISSING and not re.fullmatch(_HEADING, cell.lower()) for cell in others)
        if headings[row][0] == "word" and not (blank and at_edge):
            continue
        column = headings[row][0]
        if blank and (others or column not in naming or column == "path" or _odd_one(table[column], row)):
            unnamed.add(row)
        else:
            suspects.append(row)
    counts = Counter(headings.values())
    if not suspects or not measures:
        return sorted(unnamed)

    # The others look like tokens, so their numbers must bear the word out, in most rows that have it.
    numbers = np.column_stack([_numbers(table[name]) for name in measures[:_MOST_COLUMNS]])
    suspects = [row for row in suspects if counts[headings[row]] <= 1000]
    overall = {word: _statistics(numbers[ordinary], word) for word in {headings[row][1] for row in suspects}}
    blocks = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    ends, agreeing = [block[-1] for block in blocks], []
    for row in suspects:
        word = headings[row][1]
        above = blocks[max(int(np.searchsorted(ends, row)) - 1, 0)]
        statistics = [] if places[0] < row < places[-1] else overall[word]
        if len(above) > 1 and (counts[headings[row]] > 1 or row > places[-1]):
            statistics = statistics + _statistics(numbers[above], word)
        if statistics and _agrees(numbers[row], statistics):
            agreeing.append(row)
    borne_out = Counter(headings[row] for row in [*agreeing, *unnamed])
    found = {row for row in agreeing if 2 * borne_out[headings[row]] > counts[headings[row]]}
    # A sum that is out of date still dwarfs every token.
    highest = np.asarray(pd.DataFrame(np.abs(numbers[ordinary])).max())
    found |= {row for row in suspects if row > places[-1] and (np.abs(numbers[row]) > 2 * highest).all()}
    return sorted(unnamed | found)


def summary_reasons(table: pd.DataFrame) -> np.ndarray:
    """For each row, why it is not a token, or a blank."""
    reasons = np.full(len(table), "", object)
    first = int(len(table) > 1 and _starts_with_units(table))
    reasons[:first] = "this row gives units, and is not a token"
    for row in _totals(table.iloc[first:]):
        reasons[first + row] = "this row sums up other rows, and is not a token"
    return reasons
