"""The rule for outputs, in the shared writers."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

from cochlearn.runtime.output import check_file, protect_inputs, staged_file, staged_folder
from cochlearn.runtime.skipped import none_skipped, with_skipped, write_skipped
from cochlearn.runtime.suffixes import ANNOTATION_SUFFIXES, AUDIO_SUFFIXES
from cochlearn.runtime.tables import write_table

SKIPPED = pd.DataFrame({"path": ["a.wav"], "reason": ["too short"]})
OLD = {"a.csv": "old a", "b.csv": "old b", "clips/1.wav": "old 1", "z.pdf": "old z"}
NEW = {"a.csv": "new a", "added/2.wav": "new 2", "b.csv": "new b"}


def write(folder, files, **options):
    with staged_folder(folder, **options) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def table(path, value, skipped=SKIPPED, inputs=()):
    with with_skipped(path, skipped, inputs):
        write_table(pd.DataFrame({"x": [value]}), path)


def everything(folder):
    """Each file's text and each subfolder, hidden or not."""
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_text() for p in folder.rglob("*")}


def files(folder):
    return {name: text for name, text in everything(folder).items() if text and name != ".cochlearn"}


def test_a_rerun_leaves_nothing_stale_and_keeps_the_users_files(tmp_path):
    write(tmp_path, OLD | {"edited.csv": "old"})
    mine = {"notes.txt": "mine", "edited.csv": "corrected"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    write(tmp_path, NEW)
    assert files(tmp_path) == NEW | mine
    assert everything(tmp_path).keys() == {*NEW, *mine, "added", ".cochlearn"}


def test_an_edit_is_known_by_content_and_refused_before_the_work(tmp_path):
    write(tmp_path, OLD)
    status = (tmp_path / "b.csv").stat()
    (tmp_path / "b.csv").write_text("OLD B")
    os.utime(tmp_path / "b.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    before = everything(tmp_path)
    with pytest.raises(ValueError, match=r"b\.csv: .* edited"), staged_folder(tmp_path, names=NEW):
        pytest.fail("the work began")
    with pytest.raises(ValueError, match=r"b\.csv: .* edited"):
        write(tmp_path, NEW)
    assert everything(tmp_path) == before


def test_a_copied_folder_is_still_known(tmp_path):
    write(tmp_path / "first", OLD)
    shutil.copytree(tmp_path / "first", tmp_path / "copy", copy_function=shutil.copyfile)
    write(tmp_path / "copy", NEW)
    assert (files(tmp_path / "first"), files(tmp_path / "copy")) == (OLD, NEW)


def test_jobs_share_a_folder_even_at_the_same_time(tmp_path):
    for run in "12":
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda job, run=run: write(tmp_path, {job + run: run}, job=job), "abcdef"))
    assert everything(tmp_path).keys() == {".cochlearn", *(f"{job}2" for job in "abcdef")}


def test_a_file_passes_to_the_job_that_wrote_it_last(tmp_path):
    write(tmp_path, {"a": "1", "shared": "same"}, job="first")
    write(tmp_path, {"shared": "same"}, job="second")
    write(tmp_path, {"a": "2"}, job="first")
    assert files(tmp_path) == {"a": "2", "shared": "same"}


def test_the_lock_of_a_killed_run_is_passed(tmp_path):
    (tmp_path / ".cochlearn-lock").mkdir()
    os.utime(tmp_path / ".cochlearn-lock", (0, 0))
    write(tmp_path, {"a": "1"})
    assert everything(tmp_path).keys() == {"a", ".cochlearn"}


@pytest.mark.parametrize("text", ["", "{", "[1]", '{"files/": 3}', '{"files/": {"a.csv": []}}', "[" * 9999])
def test_a_damaged_record_claims_nothing(tmp_path, text):
    write(tmp_path, OLD)
    (tmp_path / ".cochlearn").write_text(text)
    with pytest.raises(ValueError, match=r"a\.csv: .* no record .* 1 more"):
        write(tmp_path, NEW)
    assert files(tmp_path) == OLD


def test_a_false_record_reaches_nothing_outside_and_nothing_that_differs(tmp_path):
    (out := tmp_path / "out").mkdir()
    (mine := tmp_path / "mine.csv").write_text("mine")
    (out / "other.csv").write_text("other")
    (out / "up").symlink_to(tmp_path)
    (out / "link.csv").symlink_to(mine)
    names = ["../mine.csv", str(mine), "up/mine.csv", "link.csv", "other.csv", "", ".", "\0", "\ud800"]
    claims = dict.fromkeys(names, sha256(b"mine").hexdigest())
    (out / ".cochlearn").write_text(json.dumps({"files/": claims, "another/": claims}))
    for name in "link.csv", "other.csv", "up/mine.csv", "up/new.csv":
        with pytest.raises(ValueError, match=name.split("/")[0]):
            write(out, {name: "new"})
    write(out, {"a.csv": "new"})
    assert [file.read_text() for file in (mine, out / "link.csv", out / "other.csv")] == ["mine"] * 2 + [
        "other"
    ]


def test_an_input_is_neither_replaced_nor_removed_as_stale(tmp_path):
    write(tmp_path, OLD)
    with pytest.raises(ValueError, match="this is an input"):
        write(tmp_path, NEW, inputs=[tmp_path / "a.csv"])
    write(tmp_path, NEW, inputs=[tmp_path / "z.pdf"])
    assert files(tmp_path) == NEW | {"z.pdf": "old z"}


def test_a_hard_linked_backup_keeps_its_content(tmp_path):
    write(tmp_path / "out", OLD)
    shutil.copytree(tmp_path / "out", tmp_path / "backup", copy_function=os.link)
    before = everything(tmp_path / "backup")
    write(tmp_path / "out", NEW)
    assert everything(tmp_path / "backup") == before


def test_a_name_is_known_in_either_case(tmp_path):
    write(tmp_path, {"a.csv": "old"})
    (tmp_path / "a.csv").rename(tmp_path / "A.csv")
    write(tmp_path, {"A.csv": "new"})
    assert files(tmp_path) == {"A.csv": "new"}


@pytest.fixture
def hold(monkeypatch):
    """Make a file impossible to rename, replace or remove, as it is on Windows while Excel has it open."""

    def start(held, failure):
        for call in os.replace, os.rename, os.unlink:

            def guarded(*paths, call=call, **options):
                if held in map(Path, paths):
                    raise failure
                return call(*paths, **options)

            monkeypatch.setattr(os, call.__name__, guarded)

    return start


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "z.pdf", "added/2.wav", ".cochlearn"])
@pytest.mark.parametrize("code", [errno.EACCES, errno.ENOSPC])
def test_a_failure_leaves_the_folder_wholly_old_and_names_the_file(tmp_path, hold, name, code):
    write(tmp_path, OLD)
    before = everything(tmp_path)
    hold(tmp_path / name, OSError(code, os.strerror(code)))
    with pytest.raises(OSError, match=os.strerror(code)) as caught:
        write(tmp_path, NEW)
    assert caught.value.filename == str(tmp_path / name)
    assert everything(tmp_path) == before


@pytest.mark.parametrize("earlier", [OLD, {}])
@pytest.mark.parametrize("step", range(4))
def test_an_interrupt_after_any_move_is_taken_back(tmp_path, monkeypatch, step, earlier):
    write(tmp_path / "a/out", earlier)
    before, replace, steps = everything(tmp_path), os.replace, iter(range(99))

    def interrupted(*paths):
        replace(*paths)
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "a/out", NEW)
    assert everything(tmp_path) == before


@pytest.mark.parametrize("name", ["f.csv", "f.skipped.csv"])
@pytest.mark.parametrize("skipped", [SKIPPED.assign(reason="silent"), none_skipped()])
def test_a_table_and_its_list_change_together(tmp_path, hold, name, skipped):
    table(tmp_path / "f.csv", 1)
    before = everything(tmp_path)
    hold(tmp_path / name, PermissionError(errno.EACCES, "Access is denied"))
    with pytest.raises(PermissionError, match="close it") as caught:
        table(tmp_path / "f.csv", 2, skipped)
    assert caught.value.filename == str(tmp_path / name)
    assert everything(tmp_path) == before


def test_only_cochlearns_own_list_of_skips_is_removed(tmp_path):
    table(tmp_path / "f.csv", 1)
    table(tmp_path / "f.csv", 2, none_skipped())
    assert everything(tmp_path) == {"f.csv": "x\n2\n"}
    (tmp_path / "f.skipped.csv").write_text("mine")
    for skipped in SKIPPED, none_skipped():
        with pytest.raises(ValueError, match=r"f\.skipped\.csv: .* no record"):
            table(tmp_path / "f.csv", 3, skipped)
    assert everything(tmp_path) == {"f.csv": "x\n2\n", "f.skipped.csv": "mine"}


def test_a_folders_list_of_skips_comes_and_goes(tmp_path):
    write_skipped(tmp_path, SKIPPED, "align")
    assert files(tmp_path) == {"skipped.csv": "path,reason\na.wav,too short\n"}
    write_skipped(tmp_path, none_skipped(), "align")
    assert not everything(tmp_path)


def test_a_named_file_is_replaced_anywhere_but_in_the_source_folder(tmp_path):
    (corpus := tmp_path / "corpus/S1").mkdir(parents=True)
    (tmp_path / "alias").symlink_to(corpus)
    for folder in tmp_path, corpus:
        (folder / "mine.csv").write_text("mine")
    for path in corpus / "mine.csv", tmp_path / "alias/mine.csv":
        with pytest.raises(ValueError, match="no record"):
            table(path, 1, none_skipped(), [corpus.parent])
    for value in 1, 2:
        for path in tmp_path / "mine.csv", corpus / "new.csv":
            table(path, value, none_skipped(), [corpus.parent])
            assert path.read_text() == f"x\n{value}\n"
    assert (corpus / "mine.csv").read_text() == "mine"
    assert not (tmp_path / ".cochlearn").exists()


@pytest.mark.parametrize("suffix", sorted({*AUDIO_SUFFIXES, *ANNOTATION_SUFFIXES}))
def test_no_recording_or_annotation_is_a_named_output(tmp_path, suffix):
    write(tmp_path, {f"a{suffix.upper()}": "even one that cochlearn wrote"})
    (tmp_path / "link.csv").symlink_to(tmp_path / f"a{suffix.upper()}")
    for name in f"a{suffix.upper()}", "link.csv":
        with pytest.raises(ValueError, match=r"this is (a recording|an annotation)"):
            check_file(tmp_path / name)


def test_a_model_with_an_annotations_ending_can_be_written_again(tmp_path):
    for text in "first", "second":
        with with_skipped(tmp_path / "m.txt", none_skipped(), []), staged_file(tmp_path / "m.txt") as stage:
            stage.write_text(text)
    assert files(tmp_path) == {"m.txt": "second"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_through_a_link(tmp_path, link):
    (tmp_path / "in.csv").write_text("mine")
    link(tmp_path / "in.csv", tmp_path / "out.csv")
    with pytest.raises(ValueError, match="this is an input"):
        check_file(tmp_path / "out.csv", [tmp_path / "in.csv"])


def test_an_inode_of_0_does_not_make_files_the_same(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    stat = os.stat
    monkeypatch.setattr(os, "stat", lambda *a, **k: os.stat_result(((s := stat(*a, **k))[0], 0, *s[2:])))
    protect_inputs([tmp_path / "a.csv"], [tmp_path / "b.csv"])
    with pytest.raises(ValueError, match="this is an input"):
        protect_inputs([tmp_path / "a.csv"], [tmp_path / "clips/../a.csv"])


def test_outputs_and_the_folders_that_they_come_from_have_ordinary_permissions(tmp_path):
    (ordinary := tmp_path / "ordinary").mkdir()
    (ordinary / "file").touch()
    with staged_folder(tmp_path / "out") as stage, staged_file(tmp_path / "b.csv") as staged:
        (stage / "a.csv").touch()
        staged.touch()
        # On Windows a file takes its permissions from the folder in which it is made.
        assert {each.stat().st_mode for each in (stage, stage.parent, staged.parent)} == {
            ordinary.stat().st_mode
        }
    for made, like in {"out": "ordinary", "out/a.csv": "ordinary/file", "b.csv": "ordinary/file"}.items():
        assert (tmp_path / made).stat().st_mode == (tmp_path / like).stat().st_mode
