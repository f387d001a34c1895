"""Runs that are interrupted, lose a worker or fill the disk, on this machine and on a Dask cluster."""

import os
import signal
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
import soundfile

from cochlearn.pipeline import compare, extract_features

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")
RECORDINGS = 800


@pytest.fixture(scope="module")
def tokens(tmp_path_factory, babble):
    folder = tmp_path_factory.mktemp("corpus")
    for n in range(8):
        soundfile.write(folder / f"{n}.wav", babble(10, seed=n), 16000)
    for n in range(8, RECORDINGS):
        os.link(folder / f"{n % 8}.wav", folder / f"{n}.wav")
    n = np.arange(RECORDINGS)
    table = {"path": [f"{i}.wav" for i in n], "start": n / 100, "end": n / 100 + 0.3}
    pd.DataFrame(table).assign(speaker=n % 5, label=n % 2).to_csv(folder / "tokens.csv", index=False)
    return folder / "tokens.csv"


@pytest.fixture(scope="module")
def expected(tokens):
    extract_features(tokens, output=tokens.with_name("expected.csv"), cache=False, jobs=1)
    return tokens.with_name("expected.csv").read_bytes()


class Run:
    """`extract` in a process group of its own, with an empty cache."""

    def __init__(self, tokens, folder):
        self.output, self.cache = folder / "out" / "features.csv", folder / "cache"
        self.output.parent.mkdir()
        self.command = [sys.executable, "-m", "cochlearn.cli", "extract", tokens, "-o", self.output]

    def start(self, *more, **options):
        environment = {**os.environ, "COCHLEARN_CACHE": str(self.cache)}
        command = [*self.command, "--jobs", "2", *more]
        self.process = subprocess.Popen(
            command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
        )
        return self

    def cached(self):
        try:
            database = sqlite3.connect(f"file:{self.cache / 'features.sqlite'}?mode=ro", uri=True)
            count = database.execute("SELECT count(*) FROM entries").fetchone()[0]
            database.close()
        except sqlite3.OperationalError:
            return 0
        return count

    def until_midway(self):
        while not self.cached():
            assert self.process.poll() is None, self.process.stderr.read()
            time.sleep(0.002)
        return self

    def wrote(self, expected):
        """Compared here, since pytest takes many minutes to explain a difference of this size."""
        return self.output.read_bytes() == expected

    def finish(self):
        self.stderr = self.process.communicate(timeout=200)[1]
        return self.process.returncode


@pytest.fixture
def run(tokens, expected, tmp_path):
    return Run(tokens, tmp_path)


@pytest.mark.parametrize("forks", [True, False])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_output_and_resumes(run, expected, stop, forks):
    """Without forks, workers start as they do on macOS."""
    run.command[1:3] = (
        "-c",
        f"import cochlearn.cli as c, cochlearn.runtime.workers as w; w.FORKS = {forks}; c.main()",
    )
    run.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)).until_midway()
    (os.killpg if stop == signal.SIGINT else os.kill)(run.process.pid, stop)
    assert run.finish() != 0  # which waits for the workers too, since they hold the pipe
    assert "Traceback" not in run.stderr
    assert list(run.output.parent.iterdir()) == []
    assert stop == signal.SIGKILL or 0 < run.cached() < RECORDINGS
    assert run.start().finish() == 0
    assert "Traceback" not in run.stderr
    assert run.wrote(expected)


def test_a_killed_worker_is_replaced(run, expected):
    psutil.Process(run.start().until_midway().process.pid).children()[0].kill()
    assert run.finish() == 0, run.stderr
    assert run.wrote(expected)


def test_kernels_are_compiled_once_and_then_loaded(run, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    for compiles in True, False:
        with (tmp_path / "log").open("w") as log:
            assert run.start("--no-cache", stdout=log).finish() == 0
        saved = [line for line in (tmp_path / "log").read_text().splitlines() if "data saved" in line]
        assert len(set(saved)) == len(saved)
        assert (bool(saved), run.stderr.count("Compiling")) == (compiles, compiles)


def test_a_full_disk_keeps_the_old_output_and_the_work(run, expected):
    import resource

    run.output.write_text("old")
    room = len(expected) - 1000  # enough for the cache, but not for the table
    assert run.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))).finish() == 1
    assert run.stderr.splitlines()[-1] == f"error: {run.output}: File too large"
    assert [file.read_text() for file in run.output.parent.iterdir()] == ["old"]
    assert run.cached() == RECORDINGS


def test_a_cluster_that_loses_a_worker_gives_the_local_results(run, tokens, expected, tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster, set_as_default=False) as client:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--local-directory", tmp_path]
        threaded = {**os.environ, "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
        workers = [subprocess.Popen(command, env=threaded, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            run.start("--scheduler", address).until_midway()
            workers[0].kill()
            assert run.cached() < RECORDINGS
            assert run.finish() == 0, run.stderr
            assert run.wrote(expected)
            few = pd.read_csv(tokens)[:60].assign(path=lambda t: str(tokens.parent) + "/" + t["path"])
            few = few.assign(start=few.index * 0.15, end=few.index * 0.15 + 0.3)  # so that none is a copy
            here, there = (compare(few, "label", features="energy", scheduler=s) for s in (None, address))
            pd.testing.assert_frame_equal(here.predictions, there.predictions, check_exact=True)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_cluster_that_fails_gives_one_line(lost, tmp_path):
    import dask
    from distributed import LocalCluster

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": str(tmp_path),
        "silence_logs": 60,
    }
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
    ):
        work = "os._exit, [1]" if lost == "workers" else "time.sleep, [0, 1, 1, 1, 1]"
        code = f"""if True:
            import os, sys, time
            from cochlearn.runtime.options import Run
            from cochlearn.runtime.workers import run_tasks
            try:
                for _ in run_tasks({work}, Run(scheduler={cluster.scheduler_address!r})):
                    print("working", flush=True)
            except ValueError as error:
                sys.exit(str(error))
            """
        user = subprocess.Popen(
            [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        if lost == "scheduler":
            user.stdout.readline()
            cluster.sync(cluster.scheduler.close)
        said = user.communicate(timeout=120)[1]
    assert "Traceback" not in said
    assert ("keep dying" if lost == "workers" else "has gone") in said.splitlines()[-1]
