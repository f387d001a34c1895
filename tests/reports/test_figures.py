from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn import calibration, metrics

from cochlearn import reports

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, a collapsed layout


def texts(figure, folder):
    reports.save_figure(figure, folder / "figure.svg")
    return {element.text for element in ElementTree.parse(folder / "figure.svg").findall(".//{*}text")}


def bars(groups, series):
    rows = [(g, s, 0.5 + i / 1000) for i, (g, s) in enumerate((g, s) for g in groups for s in series)]
    table = pd.DataFrame(rows, columns=["speaker", "model", "auc"])
    return reports.grouped_bars(table, group="speaker", series="model", values="auc", chance=0.5)


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    probabilities = rng.random(5000)
    return rng.random(5000) < probabilities, probabilities


@pytest.fixture
def sketch():
    times, widths = np.arange(1000) / 1000, np.geomspace(0.004, 0.1, 24)
    ridges = [(np.full(24, 0.3), widths), (np.full(10, 0.4), widths[:10])]
    return (
        times,
        widths,
        np.ones((24, 1)) * np.sin(9 * times) ** 2,
        ridges,
        np.array([-1, 0]),
        np.array([3, 1]),
    )


def test_hostile_labels_stay_text(hostile, scored, sketch, tmp_path):
    short = [label for label in hostile if len(label) <= 22]
    assert set(short) <= texts(bars(short, ["rvm"]), tmp_path)
    assert set(short) <= texts(reports.confusion_matrix(short, short), tmp_path)
    assert set(hostile) <= texts(bars(["S1"], hostile), tmp_path)
    assert set(hostile) <= texts(reports.roc_curves(dict.fromkeys(hostile, scored)), tmp_path)
    tiers = {str(number): [(0.1, 0.9, label)] for number, label in enumerate(hostile)}
    assert set(hostile) <= texts(reports.ear_figure(sketches={hostile[2]: sketch}, tiers=tiers), tmp_path)


def test_text_added_later_and_log_axes_are_plain(tmp_path):
    figure, axes = reports.new_figure()
    axes.loglog([1, 100], [1, 100])
    axes.set_title("$5 or $6")
    assert {"$5 or $6", "100"} <= texts(figure, tmp_path)


def test_control_codes_and_endless_labels_still_give_a_figure(tmp_path):
    shown = texts(bars(["a\x00b\x1b", "x" * 10_000], ["y" * 10_000]), tmp_path)
    assert "a b " in shown
    assert max(map(len, shown)) < 60


@pytest.mark.parametrize(
    ("name", "signature"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_formats_draw_ipa_and_are_reproducible(name, signature, hostile, tmp_path):
    settings = dict(matplotlib.rcParams)
    saved = []
    for _ in range(2):
        reports.save_figure(bars([hostile[-1]], ["rvm"]), tmp_path / name)
        saved.append((tmp_path / name).read_bytes())
    assert saved[0].startswith(signature)
    assert saved[0] == saved[1]
    assert b"/Type3" not in saved[0]
    assert dict(matplotlib.rcParams) == settings


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"a\.docx.*\.png"):
        reports.save_figure(reports.new_figure()[0], tmp_path / "a.docx")
    assert not list(tmp_path.iterdir())


def test_bars_average_folds_and_leave_gaps():
    table = pd.DataFrame({"g": ["b", "b", "a", "a"], "s": ["x", "x", "x", "y"], "v": [1.0, 2.0, 5.0, 7.0]})
    (axes,) = reports.grouped_bars(table, group="g", series="s", values="v").axes
    tops = [[(round(p.vertices[0, 0]), p.vertices[1, 1]) for p in c.get_paths()] for c in axes.collections]
    assert tops == [[(0, 1.5), (1, 5)], [(1, 7)]]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["b", "a"]


def test_many_speakers_get_a_panel_for_each_series():
    panels = bars(range(139), ["rvm", "svm"]).axes
    assert [len(axes.collections[0].get_paths()) for axes in panels] == [139, 139]


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_the_area_under_the_drawn_curve_is_the_auc(scored, decimals):
    truth, scores = scored[0], scored[1].round(decimals)
    x, y = reports.roc_curves({"a": (truth, scores)}).axes[0].lines[-1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-4)


def test_calibration_agrees_with_scikit_learn(scored):
    x, y = reports.calibration_curves({"a": scored}).axes[0].lines[-1].get_data()
    np.testing.assert_allclose((y, x), calibration.calibration_curve(*scored, n_bins=10, strategy="uniform"))


def test_confusions_agree_with_scikit_learn():
    truth, predicted = np.random.default_rng(0).choice(list("abc"), (2, 100))
    axes = reports.confusion_matrix(truth, predicted).axes[0]
    assert [int(t.get_text()) for t in axes.texts] == metrics.confusion_matrix(
        truth, predicted
    ).ravel().tolist()


def test_ear_panels_share_one_time_axis(sketch):
    times, _, values, *_ = sketch
    cochleagram = times, np.geomspace(7000, 100, 24), values
    figure = reports.ear_figure(
        np.zeros(16000),
        16000,
        cochleagram=cochleagram,
        sketches={"a": sketch},
        tiers={"b": [(0.5, 0.5, "H*")]},
    )
    assert [axes.get_xlim() for axes in figure.axes] == [(0, 1)] * 4
    (link,) = figure.axes[0].collections[1].get_segments()
    np.testing.assert_allclose(link, [[0.4, 9], [0.3, 10]])
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_long_recording_makes_a_small_figure(tmp_path):
    sound = np.random.default_rng(0).normal(size=4_800_000)
    tiers = {"phones": [(t / 10, (t + 1) / 10, "a") for t in range(6000)]}
    assert any(
        "6,000 labels" in text for text in texts(reports.ear_figure(sound, 8000, tiers=tiers), tmp_path)
    )
    assert (tmp_path / "figure.svg").stat().st_size < 300_000


def test_recordings_side_by_side_keep_their_own_times(sketch, tmp_path):
    events_alone = None, sketch[1], None, *sketch[3:]
    views = [
        reports.EarView(np.zeros(4000), 8000, start=2, title="left"),
        reports.EarView(sketches={"right": events_alone}),
    ]
    figure = reports.side_by_side(views)
    np.testing.assert_allclose([axes.get_xlim() for axes in figure.axes], [(2, 2.5), (0.2, 0.5)])
    assert {"left", "right"} <= texts(figure, tmp_path)
