from pathlib import Path

import numpy as np

from cochlearn.corpora import check_corpus

GRID = {"words": [(0, 0.5, "yes"), (0.5, 1, "no")]}
TONE = np.sin(2 * np.pi * 100 * np.arange(16000) / 16000)


def test_a_sound_corpus_has_no_problems(put, tmp_path):
    for n in range(6):
        put(f"s{n % 2}/{n}.wav", TONE), put(f"s{n % 2}/{n}.TextGrid", GRID)
    report = check_corpus(tmp_path, tier="words")
    assert (report.tokens, report.usable, report.recordings, report.hours * 3600) == (12, 12, 6, 6)
    assert (report.speakers, report.classes) == ({"s0": 6, "s1": 6}, {"yes": 6, "no": 6})
    assert (report.rates, report.tiers, len(report.problems)) == ({16000: 6}, {"words": 6}, 0)


def test_the_clips_of_a_report_in_the_corpus_are_not_recordings(put, tmp_path):
    put("s1/a.wav"), put("results/report_audio/1.wav")
    assert check_corpus(tmp_path).recordings == 1


def test_each_problem_has_its_file_and_a_remedy(put, tmp_path):
    audio = {
        "clipped": np.clip(2 * TONE, -1, 1),
        "silent": 0 * TONE,
        "cut": TONE[:8000],
        "two": np.c_[TONE, -TONE],
    }
    for name, samples in audio.items():
        put(f"{name}.wav", samples), put(f"{name}.TextGrid", GRID)
    put("bare.wav"), put("orphan.TextGrid", GRID), put("junk.wav", "junk")
    put("overlap.wav"), put("overlap.TextGrid", {"words": [(0, 0.6, "a"), (0.5, 1, "b")]})
    problems = check_corpus(tmp_path).problems
    expected = {
        "bare.wav": "no annotation",
        "clipped.wav": "clipping",
        "cut.TextGrid": "longer than its audio",
        "junk.wav": "cannot be read",
        "orphan.TextGrid": "no audio",
        "overlap.TextGrid": "overlapping",
        "silent.wav": "silent",
        "two.wav": "channels differ",
    }
    assert [Path(path).name for path in problems["path"]] == list(expected)
    assert all(word in problem for word, problem in zip(expected.values(), problems["problem"], strict=True))
    assert problems["remedy"].str.len().min() > 10


def test_problems_of_a_table(put):
    put("a.wav")
    table = put(
        "t.csv",
        "path,start,end,class\na.wav,0,1,yes\na.wav,0,1,Yes\na.wav,0,2,no\ngone.wav,0,1,no\na.wav,0,.5,\n",
    )
    report = check_corpus(table, "class")
    assert (report.tokens, report.usable, report.classes) == (5, 3, {"yes": 2})
    for problem in (
        "listed twice",
        "yes/Yes",
        "only 1 s long",
        "gone.wav: no such audio file",
        "1 tokens have no class",
    ):
        assert problem in str(report)


def test_a_selection_of_nothing_is_explained(put, tmp_path):
    put("a.wav"), put("a.TextGrid", GRID)
    assert "the tiers are 'words'" in str(check_corpus(tmp_path, tier="vot"))
