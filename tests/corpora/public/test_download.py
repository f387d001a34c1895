import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from cochlearn.cli.data import app
from cochlearn.corpora.public import data_sets, download, download_data
from cochlearn.corpora.public.declaration import SETS, read_pins

CLIPS = {f"{digit}_ann_{take}.wav": f"clip {digit} {take}" for digit in range(10) for take in (2, 10, 11)}
LAST = list(CLIPS)[-1]


@pytest.fixture
def digits(server):
    server.publish("digits", CLIPS)
    return server


def stored():
    return {file.read_text() for file in Path("cache/downloads").iterdir()}


@pytest.mark.parametrize("name", list(SETS))
def test_every_file_is_pinned_to_a_commit_and_a_checksum(name):
    pins = read_pins(name)
    assert len({pin.name for pin in pins}) == len(pins) > 0
    for pin in pins:
        assert re.fullmatch(r"[\w-]+/[\w.-]+/[0-9a-f]{40}/([\w-]+/)*", pin.folder)
        assert re.fullmatch(r"[0-9a-f]{64}", pin.sha256) and re.fullmatch(r"\w[\w./-]*", pin.name)


def test_the_manual_lists_every_set_with_its_size():
    page = (Path(__file__).parents[3] / "docs" / "data.md").read_text("utf-8")
    for name, megabytes in data_sets()["megabytes"].items():
        assert re.search(rf"^\| `{name}` \|.*\| {megabytes:.1f} \|$", page, re.MULTILINE), name


def test_listing_downloads_and_writes_nothing(digits):
    done = CliRunner().invoke(app, [])
    assert done.exit_code == 0
    assert all(f"{name}: " in done.stdout and SETS[name].credit in done.stdout for name in SETS)
    assert "CC BY-SA 4.0" in done.stdout and "0.0 MB in 30 files" in done.stdout
    assert not digits.asked and not Path("data").exists() and not Path("cache").exists()


def test_a_set_is_built_in_the_data_folder_with_progress(digits, monkeypatch):
    steps = []
    table = download_data("digits", progress=lambda *step: steps.append(step))
    assert table == Path("data/speech/digits.csv")
    tokens = pd.read_csv(table)
    assert [(table.parent / path).read_text() for path in tokens["path"]] == list(CLIPS.values())
    assert tokens.iloc[-1].tolist() == ["fsdd/ann/9_ann_11.wav", "ann", "nine"]
    size = sum(map(len, CLIPS.values()))
    assert (steps[0], steps[-1], len(steps)) == (("Downloading", 0, size), ("Downloading", size, size), 31)

    monkeypatch.setenv("COCHLEARN_DATA", "elsewhere")
    assert download_data("digits").read_bytes() == Path("elsewhere/speech/digits.csv").read_bytes()
    assert sorted(digits.asked) == sorted(CLIPS)


def test_the_command_prints_the_path_the_credit_and_a_next_command(digits):
    done = CliRunner().invoke(app, ["Digits", "-o", "my data"])
    wrote, credit, following = done.stderr.splitlines()
    assert str(Path("my data/speech/digits.csv")) in wrote and "Zohar Jackson" in credit
    assert shlex.split(following)[1:4] == ["cochlearn", "compare", "my data/speech/digits.csv"]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("broken", ConnectionError, "broke off; check the network, run the command again"),
        ("altered", ValueError, "the checksum is not the pinned one"),
        (404, ConnectionError, "answered 404 Not Found; if the file has moved"),
        (429, ConnectionError, "answered 429 Too Many Requests; wait"),
    ],
)
def test_a_failure_takes_one_line_and_the_next_run_gets_only_what_is_missing(digits, fault, kind, message):
    digits.faults[LAST] = [fault]
    with pytest.raises(kind, match=f"{LAST}: .*{message}") as raised:
        download_data("digits")
    assert "\n" not in str(raised.value)
    assert not Path("data").exists()
    kept = stored()
    assert len(kept) > 20 and kept < set(CLIPS.values()) and CLIPS[LAST] not in kept

    digits.asked.clear()
    assert len(pd.read_csv(download_data("digits"))) == len(CLIPS)
    assert sorted(digits.asked) == sorted(name for name, clip in CLIPS.items() if clip not in kept)


def test_a_passing_fault_is_tried_again(digits, monkeypatch):
    monkeypatch.setattr(download, "RETRIES", 1)
    digits.faults[LAST] = ["broken"]
    download_data("digits")
    assert digits.asked.count(LAST) == 2 and stored() == set(CLIPS.values())


def test_a_server_that_is_gone_is_explained(digits):
    digits.shutdown()
    digits.server_close()
    with pytest.raises(ConnectionError, match="the connection failed"):
        download_data("digits")


def test_a_damaged_download_is_replaced(digits):
    download_data("digits")
    next(Path("cache/downloads").iterdir()).write_text("damaged")
    download_data("digits")
    assert len(digits.asked) == len(CLIPS) + 1 and stored() == set(CLIPS.values())


def test_a_mirror_takes_the_servers_place(digits, monkeypatch):
    monkeypatch.setattr(download, "SERVER", "no address")
    assert download_data("digits", mirror=f"{digits.address}/").is_file()
    with pytest.raises(ValueError, match="starts with https://"):
        download_data("digits", mirror="a/folder")


def test_a_users_table_is_refused_before_any_download(digits):
    (table := Path("data/speech/digits.csv")).parent.mkdir(parents=True)
    table.write_text("mine")
    with pytest.raises(ValueError, match=r"digits\.csv: this file is not replaced"):
        download_data("digits")
    assert table.read_text() == "mine" and not digits.asked


def test_an_edited_recording_is_never_replaced(digits):
    (clip := download_data("digits").parent / "fsdd/ann" / LAST).write_text("edited")
    with pytest.raises(ValueError, match="has been edited"):
        download_data("digits")
    assert clip.read_text() == "edited"


def test_sets_share_a_folder(digits):
    digits.publish(
        "keel", {"phoneme.dat": "1,2,3,4,5,0", "magic.dat": "1," * 10 + "g", "vowel.dat": "1," * 13 + "7"}
    )
    first = download_data("digits")
    download_data("keel")
    assert first.is_file()
    assert pd.read_csv("data/tabular/vowel.csv").loc[0, ["split", "label"]].tolist() == ["test", 7]


def test_an_unknown_name_lists_the_sets(server):
    with pytest.raises(ValueError, match=r"unknown data set 'digit'; choose from .*digits"):
        download_data("digit")
