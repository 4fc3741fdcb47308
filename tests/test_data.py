"""Real data: each format, the choice of labels, the split and the scale."""

import gzip
import io
import os
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as search
from hypothesis import strategies as st

from counterlight.data import loading
from counterlight.data.images import reduced
from counterlight.data.source import Part
from counterlight.errors import SettingsError
from counterlight.learning.datasets import TASKS, class_names, split_examples
from counterlight.results import labelled, notes_of
from counterlight.settings.data import Data, data_files, data_shape, data_source
from counterlight.settings.loading import load_settings

_RNG = np.random.default_rng(0)
IMAGES = _RNG.integers(0, 256, (30, 20, 20), np.uint8)
FEATURES = _RNG.normal(0, (1, 10, 100), (30, 3)).round(2)
LABELS = np.repeat(np.arange(3, dtype=np.uint8), (15, 10, 5))
NAMES = np.array(["ant", "bee", "sea lion"])[LABELS]
A, B, C = FEATURES.T
COUNT = np.arange(30)


def settings_for(dataset, **values):
    chosen = {key.replace("__", "."): value for key, value in values.items()}
    return load_settings("clean").with_values({"training.dataset": str(dataset), **chosen})


def examples(dataset, seed=0, **values):
    return split_examples(settings_for(dataset, **values), np.random.default_rng(seed))


def source(path, **data):
    return data_source(str(path), Data(**data))


def table(folder, header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    (path := folder / "table.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return path


def archive(folder, **arrays):
    np.savez_compressed(folder / "set.npz", **arrays)
    return folder / "set.npz"


def idx_bytes(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def idx_set(folder, suffix="", prefix=""):
    pack = gzip.compress if suffix else bytes
    for split, rows in (("train", COUNT % 3 > 0), ("t10k", COUNT % 3 == 0)):
        for role, array in (("images-idx3", IMAGES), ("labels-idx1", LABELS)):
            path = folder / f"{prefix}{split}-{role}-ubyte{suffix}"
            path.write_bytes(pack(idx_bytes(array[rows])))
    return folder


def test_a_spreadsheet_gives_the_same_examples_as_a_clean_file(tmp_path):
    clean = table(tmp_path, "a,b,c,kind", A, B, C, NAMES)
    rows = [
        ";".join([*(str(value).replace(".", ",") for value in row), name, ""])
        for row, name in zip(FEATURES, NAMES, strict=True)
    ]
    lines = ["Survey, March 2025;;;;", ";;;;", "A;B;C;Kind;", *rows, ";;;;", ""]
    (sheet := tmp_path / "sheet.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    np.testing.assert_array_equal(source(sheet).features, FEATURES)
    np.testing.assert_equal(examples(sheet), examples(clean))
    assert class_names(settings_for(sheet)) == ["ant", "bee", "sea lion"]


@pytest.mark.parametrize(
    ("header", "columns", "data"),
    [
        ("", (A, B, C, LABELS), {}),
        ("", (LABELS * 1.0, A, B, C), {}),
        ("", (A, NAMES, B, C), {}),
        ("a,Class,b,c", (A, LABELS, B, C), {}),
        ("x1,y,x2,x3", (A, LABELS, B, C), {}),
        ("x,y,z,kind", (A, B, C, LABELS), {}),
        ("0,1,2,3", (A, B, C, LABELS), {}),
        ("400,410,420,label", (A, B, C, NAMES), {}),
        ("label,400,410,420", (LABELS, A, B, C), {}),
        (",0,1,2,kind", (COUNT * 3, A, B, C, NAMES), {}),
        ("", (COUNT[::-1] + 1.0, A, B, C, LABELS), {"ignore": 1}),
        ("id,a,b,c,kind", (8423 + 17 * COUNT, A, B, C, NAMES), {}),
        ("Sample,a,b,c,kind", (COUNT + 1, A, B, C, NAMES), {}),
        ("ID,b,c,kind", (A, B, C, NAMES), {}),
        ("Sample ID,a,b,c,kind", ([f"s{i // 2}" for i in COUNT], A, B, C, NAMES), {}),
        ("index,b,c,kind,notes", (A, B, C, NAMES, ["ok", ""] * 15), {}),
        ("a,day,b,c,kind", (A, COUNT % 2, B, C, LABELS), {"label": "KIND", "ignore": "day"}),
        ("", (A, LABELS, B, C, NAMES), {"label": 2, "ignore": [-1]}),
    ],
)
def test_labels_and_features_are_told_apart(tmp_path, header, columns, data):
    found = source(table(tmp_path, header, *columns), **data)
    np.testing.assert_array_equal(found.features, FEATURES)
    np.testing.assert_array_equal(found.labels, LABELS)


@pytest.mark.parametrize(
    ("header", "columns", "data", "message"),
    [
        ("", (COUNT % 2, A, LABELS), {}, "both column 1 and column 3 could"),
        ("", (A, LABELS, B), {}, "no column clearly"),
        ("a,b", (A, B), {}, "no column clearly"),
        ("site,a,kind", (NAMES[::-1], A, NAMES), {}, r"\(site\) and column 3 \(kind\)"),
        ("site,a,label", (NAMES, A, LABELS), {}, r"data.ignore = \[1\]"),
        ("a,target", (A, B), {}, "30 different labels"),
        ("a,label", (A, ["cat"] * 30), {}, "every label is cat"),
        ("a,label", (A, ["Ant", *NAMES[1:]]), {}, "'Ant' and 'ant'"),
        ("a,label", (A, [*NAMES[:4], "", *NAMES[5:]]), {}, r"row 6, column 2 \(label\) is empty"),
        ("a,label", (["?", *A[1:]], NAMES), {}, r"row 2, column 1 \(a\) holds '\?'"),
        ("a,kind", ([f"{a} %" for a in A], LABELS), {}, r"row 2, column 1 \(a\) holds"),
        ("id,label", (COUNT, NAMES), {}, "no column of features"),
        ("a,kind", (A, NAMES), {"label": "sort"}, "data.label = 'sort'.*a, kind"),
        ("a,kind", (A, NAMES), {"label": 0}, "Count from 1"),
        ("a,b,kind", (A, B, NAMES), {"side": 1}, "2 features do not make a square"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, header, columns, data, message):
    with pytest.raises(SettingsError, match=message):
        source(table(tmp_path, header, *columns), **data)


def test_classes_are_in_order_whatever_their_spelling(tmp_path):
    assert source(table(tmp_path, "a,label", A, [10, -1, 2.0] * 10)).classes == ("-1", "2", "10")
    letters = ["é", "e\u0301", "a", "A", "-"] * 6
    assert source(table(tmp_path, "a,label", A, letters)).classes == ("-", "A", "a", "é")


def test_a_table_of_pixels_is_a_set_of_images(tmp_path):
    expected = source(archive(tmp_path, x=IMAGES, y=LABELS)).features
    for stem, data in (("pixel", {}), ("f", {"side": 10})):
        header = ",".join(["label", *(f"{stem}{index}" for index in range(400))])
        path = table(tmp_path, header, LABELS, *IMAGES.reshape(30, -1).T)
        np.testing.assert_array_equal(source(path, **data).features, expected)
    assert data_shape(str(path), Data()) == (400, 3)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_keeps_its_own_split_from_the_folder_or_any_file(tmp_path, suffix):
    files = data_files(str(idx_set(tmp_path, suffix)))
    assert sorted(files) == sorted(tmp_path.iterdir())
    order = np.argsort(COUNT % 3 == 0, kind="stable")
    for path in (tmp_path, *files):
        found = source(path, side=20)
        np.testing.assert_array_equal(found.features, IMAGES[order])
        np.testing.assert_array_equal(found.labels, LABELS[order])
    training, held_out = examples(tmp_path)
    assert (training.inputs.shape, held_out.inputs.shape) == ((20, 101), (10, 101))
    assert sorted(held_out.labels) == sorted(LABELS[::3])


def test_one_of_several_idx_sets_must_be_chosen(tmp_path):
    idx_set(idx_set(tmp_path, prefix="digits-"), prefix="letters-")
    with pytest.raises(SettingsError, match="several IDX sets"):
        data_files(str(tmp_path))
    files = data_files(str(tmp_path / "letters-t10k-labels-idx1-ubyte"))
    assert sorted(files) == sorted(tmp_path.glob("letters*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no images file beside it"),
        (b"", "cut short"),
        (b"<html>Not found</html>", "does not start as an IDX"),
        (idx_bytes(IMAGES)[:-1], "cut short"),
        (gzip.compress(idx_bytes(IMAGES))[:-20], "cut short"),
        (gzip.compress(idx_bytes(IMAGES) + bytes(10**6)), "holds more than"),
        (struct.pack(">HBB3I", 0, 8, 3, 10**6, 10**4, 10**4), "The limits are"),
        (idx_bytes(IMAGES), "there are 30 examples"),
        (idx_bytes(IMAGES[:20, :3, :3]), "They must match"),
    ],
    ids=range(9),
)
def test_faulty_idx_is_refused(tmp_path, content, message):
    path = idx_set(tmp_path) / "train-images-idx3-ubyte"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(SettingsError, match=message):
        source(tmp_path)


@pytest.mark.parametrize(
    ("arrays", "held_out"),
    [
        ({"X": FEATURES, "y": NAMES}, 0),
        ({"data": FEATURES, "target": NAMES.astype(bytes)}, 0),
        ({"arr_0": FEATURES, "arr_1": np.eye(3)[LABELS]}, 0),
        ({"x_train": FEATURES[:22], "y_train": LABELS[:22],
          "x_test": FEATURES[22:], "y_test": LABELS[22:]}, 8),
        ({"train_images": FEATURES[:22], "train_labels": LABELS[:22, None],
          "val_images": FEATURES[22:], "val_labels": LABELS[22:, None]}, 8),
    ],
)  # fmt: skip
def test_npz_under_the_usual_names(tmp_path, arrays, held_out):
    found = source(archive(tmp_path, **arrays))
    np.testing.assert_equal((found.features, found.labels), (FEATURES, LABELS))
    assert found.held_out == held_out


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": FEATURES, "b": LABELS}, "holds a, b. Name its arrays"),
        ({"x": FEATURES, "data": FEATURES, "y": LABELS}, "both x and data"),
        ({"x": FEATURES, "y": LABELS, "x_test": FEATURES}, "no y_test"),
        ({"x": FEATURES, "y": NAMES.astype(object)}, "Python objects"),
        ({"x": FEATURES * 1j, "y": LABELS}, "real numbers"),
        ({"x": FEATURES[:0], "y": LABELS[:0]}, "is empty"),
        ({"x": np.where(COUNT == 7, np.nan, FEATURES.T).T, "y": LABELS}, r"features\[7, 0\]"),
        ({"x": FEATURES, "y": FEATURES}, "one-hot"),
        ({"x": np.ones((30, 5, 5, 5)), "y": LABELS}, "colour channels"),
        ({"x": FEATURES, "y": LABELS, "x_test": FEATURES, "y_test": NAMES}, "both splits"),
    ],
)
def test_faulty_npz_is_refused(tmp_path, arrays, message):
    with pytest.raises(SettingsError, match=message):
        source(archive(tmp_path, **arrays))


def test_a_huge_npz_is_refused_from_its_header(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(path := archive(tmp_path, y=LABELS), "a") as opened:
        opened.writestr("x.npy", header.getvalue())
    with pytest.raises(SettingsError, match="8,000,000,000,000 bytes"):
        source(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(SettingsError, match="not a whole NPZ"):
        source(path)


@search(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(6, 20), st.integers(6, 20), st.integers(1, 6))
def test_reduction_is_the_mean_over_each_area(height, width, side):
    images = IMAGES[:2, :height, :width]
    fine = images.repeat(side, axis=1).repeat(side, axis=2)
    expected = fine.reshape(2, side, height, side, width).mean(axis=(2, 4))
    np.testing.assert_allclose(reduced(Part("", images, LABELS), side).features, expected)


def test_colours_are_averaged_and_small_images_stay(tmp_path):
    colour = IMAGES[:, :18, :7].reshape(30, 3, 6, 7)
    for images in (colour, np.moveaxis(colour, 1, 3)):
        found = source(archive(tmp_path, images=images, labels=LABELS))
        np.testing.assert_allclose(found.features, colour.mean(axis=1))


def test_the_split_is_stratified_seeded_and_disjoint(tmp_path):
    path = archive(tmp_path, x=FEATURES, y=LABELS)
    training, held_out = examples(path)
    assert np.bincount(training.labels).tolist() == [12, 8, 4]
    assert np.bincount(held_out.labels).tolist() == [3, 2, 1]
    assert len(np.unique(np.vstack([training.inputs, held_out.inputs]), axis=0)) == 30
    np.testing.assert_equal(examples(path), (training, held_out))
    assert not np.array_equal(examples(path, seed=1)[1].inputs, held_out.inputs)
    assert np.bincount(examples(path, data__held_out=0.01)[1].labels).tolist() == [1, 1, 1]
    assert np.bincount(examples(path, data__held_out=0.99)[0].labels).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("shape", "trained", "held"),
    [
        ((3,), [[0, 0, 0], [1, 1, 0]], [[0.5, 1, 0], [0, 0.25, 0]]),
        ((1, 3), [[0, 0.2, 0.5], [0.2, 1, 0.5]], [[0.1, 1, 0.9], [0, 0.4, 0.1]]),
    ],
    ids=["columns", "images"],
)
def test_the_scale_comes_from_the_training_split_alone(tmp_path, shape, trained, held):
    x_train, x_test = np.reshape([0, 2, 5, 2, 10, 5, 1, 99, 9, -7, 4, 1], (2, 2, *shape))
    path = archive(tmp_path, x_train=x_train, y_train=[0, 1], x_test=x_test, y_test=[0, 1])
    for found, expected in zip(examples(path), (trained, held), strict=True):
        np.testing.assert_allclose(found.inputs, np.c_[expected, [1, 1]][found.labels])


def test_a_subset_sets_its_own_scale(tmp_path):
    path = archive(tmp_path, x=FEATURES, y=LABELS)
    training, held_out = examples(path, training__training_points=7, training__validation_points=4)
    assert (len(training.labels), len(held_out.labels)) == (7, 4)
    np.testing.assert_array_equal(np.ptp(training.inputs, axis=0), [1, 1, 1, 0])
    with pytest.raises(SettingsError, match=r"training_points = 25: .* only 24"):
        examples(path, training__training_points=25)


@pytest.mark.parametrize("name", TASKS)
def test_generated_tasks_draw_400_and_200_points(name):
    rng = np.random.default_rng(0)
    np.testing.assert_equal(
        examples(name), (TASKS[name].draw(rng, 400), TASKS[name].draw(rng, 200))
    )
    assert data_shape(name, Data()) == (2, len(class_names(settings_for(name))))


@pytest.mark.parametrize("side", [None, 5])
def test_digits_have_the_shape_that_was_promised(side):
    training, held_out = examples("digits", data__side=side)
    assert len(training.labels) + len(held_out.labels) == 1797
    assert data_shape("digits", Data(side=side)) == (training.inputs.shape[1] - 1, 10)
    assert class_names(settings_for("digits")) == list("0123456789")


def test_built_in_shapes_import_neither_jax_nor_scikit_learn():
    code = (
        "import sys; from counterlight.settings.data import *; data_shape('digits', Data());"
        "sys.exit('jax' in sys.modules or 'sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_unusable_names_and_settings_give_the_fix(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)
    for dataset, data, message in (
        ("digits", {}, r'pip install "\.\[digits\]"'),
        ("digits", {"label": 1}, "is not a table"),
        (tmp_path / "ring", {}, "Did you mean rings"),
        (tmp_path, {}, "found no IDX files"),
    ):
        with pytest.raises(SettingsError, match=message):
            source(dataset, **data)
    with pytest.raises(SettingsError, match="Use 8 or less"):
        data_shape("digits", Data(side=9))


def test_a_file_is_read_again_only_when_it_changes(tmp_path):
    first = source(path := table(tmp_path, "a,label", A, LABELS))
    assert source(path) is first
    os.utime(table(tmp_path, "a,label", A[::-1], LABELS), (1, 1))
    np.testing.assert_array_equal(source(path).features[::-1], first.features)


@pytest.mark.parametrize(
    ("header", "first", "is_plain"),
    [
        ("ID,OD,length,label", A, True),
        ("temperature,pressure,flow,label", COUNT + 20, True),
        ("tilt (deg),b,c,label", COUNT, True),
        ("NO,b,c,label", COUNT % 7, True),
        ("ID,OD,length,label", 1700 + 13 * COUNT, False),
        ("id,b,c,label", COUNT % 7, False),
        ("tube_id,b,c,label", A, False),
        ("patient,b,c,label", COUNT + 1001, False),
        ("NO,b,c,label", 3 * COUNT, False),
        ("", COUNT, False),
    ],
)
def test_a_column_that_may_be_measured_is_used_or_asked_about(header, first, is_plain, tmp_path):
    path, expected = table(tmp_path, header, first, B, C, NAMES), np.c_[first, B, C]
    if not is_plain:
        with pytest.raises(SettingsError, match=r"data.keep = \[1\].*data.ignore = \[1\]"):
            source(path)
    np.testing.assert_array_equal(
        source(path, **{} if is_plain else {"keep": 1}).features, expected
    )


def test_every_result_names_the_columns_that_are_left_out(tmp_path):
    path = table(tmp_path, "id,a,b,c,label,notes", COUNT, A, B, C, NAMES, ["ok"] * len(A))
    for _ in range(2):  # The second time, the file is not read again.
        first, second, third = notes_of(
            labelled("training", load_settings(settings_for(path), {"data.ignore": "b"}), {})
        )
        assert "(id) is left out" in first and "(b) is left out" in second and "(notes)" in third
