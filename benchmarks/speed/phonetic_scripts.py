"""What a user would write instead of `align` and `-f formants`. It imports nothing of cochlearn.

Run as `python phonetic_scripts.py PEER SOURCE OUTPUT`.
"""

import csv
import sys
from importlib import import_module
from itertools import groupby
from pathlib import Path


def formants(table: Path, output: Path) -> None:
    """Praat's Burg analysis with one ceiling, of the tokens alone: that is quicker than whole recordings."""
    parselmouth, lines = import_module("parselmouth"), []
    with table.open(newline="") as file:
        for path, rows in groupby(csv.DictReader(file), lambda row: row["path"]):
            sound = parselmouth.Sound(path)
            for start, end in ((float(row["start"]), float(row["end"])) for row in rows):
                part = sound.extract_part(start - 0.025, end + 0.025, preserve_times=True)
                tracks = part.to_formant_burg(time_step=0.01)
                times = [start + share * (end - start) for share in (0.2, 0.5, 0.8)]
                lines.append(
                    [tracks.get_value_at_time(number, time) for number in (1, 2, 3) for time in times]
                )
    with output.open("w", newline="") as file:
        csv.writer(file).writerows(lines)


def align(folder: Path, output: Path) -> None:
    """The two passes of pocketsphinx, for 16 kHz audio. A recording that fails is passed over."""
    decoder = import_module("pocketsphinx").Decoder(lm=None, bestpath=False, loglevel="FATAL")

    def decode(pcm: bytes) -> None:
        decoder.start_utt()
        decoder.process_raw(pcm, full_utt=True)
        decoder.end_utt()

    lines = []
    for path in sorted(folder.rglob("*.flac")):
        pcm = import_module("soundfile").read(path, dtype="int16")[0].tobytes()
        try:
            decoder.set_align_text(path.with_suffix(".lab").read_text().lower())
            decode(pcm)
            decoder.set_alignment()
            decode(pcm)
        except RuntimeError:
            continue
        lines += [(path, each.name, each.start, each.duration) for each in decoder.get_alignment().phones()]
    with output.open("w", newline="") as file:
        csv.writer(file).writerows(lines)


if __name__ == "__main__":
    {"formants": formants, "align": align}[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
