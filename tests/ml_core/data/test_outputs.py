import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from ml_core.data.input_files import InputFile
from ml_core.data.output_checks import refuse_swapped_columns
from ml_core.data.outputs import read_outputs
from ml_core.errors import InputError

ITEMS = pd.DataFrame({"id": ["01", "2"], "label": ["a", "b"], "_place": "items.csv"})


def read(tmp_path, text, **options):
    (tmp_path / "p.csv").write_text(text)
    return read_outputs(tmp_path / "p.csv", ITEMS, **{"logits": False} | options)


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b,defer\n01,0.25,0.75,1\n2,1,0,-2\n",
        "Defer;b;ID;a\n-2;0;2;1\n1;0,75;01;0,25\n9;0,5;unused;0,5\n",
        "Unnamed: 0,ID,A,B,DEFER,remarks\n0,01,0.25,0.75,1,checked\n1,2,1,0,-2,\n",
        ",a,b,defer\n01,0.25,7.5e-1,1\n\n2,1,0,-2\n",
    ],
)
def test_rows_are_matched_by_id_and_columns_by_name(tmp_path, text):
    outputs = read(tmp_path, text)
    assert (outputs.classes, outputs.probabilities.tolist()) == (["a", "b"], [[0.25, 0.75], [1, 0]])
    assert outputs.defer_score.tolist() == [1, -2]


def test_logits_are_never_guessed(tmp_path):
    text = f"id,a,b\n01,0,{np.log(3)}\n2,1000,-1000\n"
    assert read(tmp_path, text, logits=True).probabilities == pytest.approx(np.array([[0.25, 0.75], [1, 0]]))
    with pytest.raises(InputError, match=r"(?s)row 2 .* sum to 1.09.*row 3 .* negative.*logits"):
        read(tmp_path, text)


@pytest.mark.parametrize("cell", ["", "nan", "inf", "high"])
def test_a_cell_that_is_no_number_is_named(tmp_path, cell):
    with pytest.raises(InputError, match=r'p.csv: row 3, column "b"'):
        read(tmp_path, f"id,a,b\n01,0.25,0.75\n2,1,{cell}\n")


def test_a_class_without_items_counts_and_a_column_of_label_numbers_does_not(tmp_path):
    assert read(tmp_path, "id,a,b,c\n01,0,0,0.5\n2,0,0,-1\n", logits=True).classes == ["a", "b", "c"]
    with pytest.raises(InputError, match=r'"target".*whole numbers'):
        read(tmp_path, "id,a,b,target\n01,0.5,0,0\n2,0,0.5,1\n", logits=True)


class TestArrays:
    LABELS = np.arange(120) % 12
    MATRIX = (0.4 * np.eye(12) + 0.05)[LABELS].astype(np.float16)

    def read(self, tmp_path, names, **arrays):
        items = pd.DataFrame(
            {"id": [f"i{row}" for row in range(120)], "label": np.array(names)[self.LABELS], "_place": "row 1"}
        )
        path = tmp_path / ("p.npy" if len(arrays) == 1 else "p.npz")
        np.save(path, *arrays.values()) if len(arrays) == 1 else np.savez(path, **arrays)
        outputs = read_outputs(path, items, logits=False)
        return list(np.array(outputs.classes)[outputs.probabilities.argmax(axis=1)]) == list(items.label)

    @pytest.mark.parametrize("names", [list("abcdefghijkl"), list(map(str, range(12))), list(map(str, range(1, 13)))])
    def test_a_bare_matrix_follows_the_items_and_the_sorted_labels(self, tmp_path, names):
        assert self.read(tmp_path, names, matrix=self.MATRIX)

    def test_ids_and_classes_decide_where_they_are_given(self, tmp_path):
        names, ids = list("lkjihgfedcba"), [f"i{row}" for row in range(120)]
        assert self.read(tmp_path, names, probs=self.MATRIX[::-1], ids=ids[::-1], classes=names)

    @pytest.mark.parametrize(
        ("names", "matrix", "message"),
        [
            ("bacdefghijkl", MATRIX, "mixed up"),
            ("abcdefghijkl", np.random.default_rng(0).permutation(MATRIX), "mixed up"),
            ("abcdefghijkl", MATRIX[:100], "100 × 12, for 120 items"),
            ("abcdefghijkl", MATRIX.astype(object), "cannot be read"),
        ],
    )
    def test_an_order_that_cannot_be_the_one_assumed_is_refused(self, tmp_path, names, matrix, message):
        with pytest.raises(InputError, match=message):
            self.read(tmp_path, list(names), matrix=matrix)

    def test_files_that_sort_two_ways_need_ids(self, tmp_path):
        items = pd.DataFrame({"id": ["10", "2"], "label": ["a", "a"], "_place": ["pets, a/10.png", "pets, a/2.png"]})
        np.save(tmp_path / "p.npy", np.eye(2))
        with pytest.raises(InputError, match="1, 10, 2"):
            read_outputs(tmp_path / "p.npy", items, logits=False)

    def test_row_numbers_are_not_taken_for_ids(self, tmp_path):
        ids = np.random.default_rng(0).permutation(120).astype(str)
        items = pd.DataFrame({"id": ids, "label": self.LABELS.astype(str), "_place": ""})
        pd.DataFrame(self.MATRIX, ids).to_csv(tmp_path / "p.csv")
        assert len(read_outputs(tmp_path / "p.csv", items, logits=False).classes) == 12
        pd.DataFrame(self.MATRIX).to_csv(tmp_path / "p.csv")
        with pytest.raises(InputError, match="row numbers"):
            read_outputs(tmp_path / "p.csv", items, logits=False)


def simulated(*, classes, count, skill, seed=0, bias=0.0):
    """Items, and the probabilities of a model that leans towards some classes by `bias`."""
    rng, names = np.random.default_rng(seed), [f"c{number}" for number in range(classes)]
    truth = np.arange(count) % classes
    scores = rng.normal(size=(count, classes)) + skill * np.eye(classes)[truth] + bias * rng.normal(size=classes)
    items = pd.DataFrame({"id": [f"i{row}" for row in range(count)], "label": np.array(names)[truth], "_place": ""})
    return items, pd.DataFrame(softmax(scores, axis=1), items.id, names)


def read_as(form, tmp_path, items, table, *, logits=False):
    file = InputFile(tmp_path / f"p.{form}")
    if form == "npz":
        np.savez(file.path, probs=table.to_numpy(), ids=list(table.index), classes=list(table.columns))
    else:
        getattr(table.reset_index(), f"to_{form}")(file.path, **({"index": False} if form == "csv" else {}))
    return read_outputs(file, items, logits=logits), file.account.notes


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "npz"])
class TestEveryForm:
    @pytest.mark.parametrize(
        ("classes", "count", "order"),
        [(2, 100, [1, 0]), (10, 500, [1, 0, *range(2, 10)]), (100, 500, np.roll(range(100), 1))],
    )
    def test_columns_in_another_order_are_refused(self, tmp_path, form, classes, count, order):
        items, table = simulated(classes=classes, count=count, skill=2.5)
        with pytest.raises(InputError, match="in another order"):
            read_as(form, tmp_path, items, table.set_axis(table.columns[order], axis=1))

    @pytest.mark.parametrize(("scale", "message"), [(1, "sums to 1"), (100, "percentages"), (0.5, "from 0 to 1")])
    def test_probabilities_are_not_taken_for_logits(self, tmp_path, form, scale, message):
        items, table = simulated(classes=3, count=60, skill=2)
        with pytest.raises(InputError, match=message):
            read_as(form, tmp_path, items, scale * table, logits=True)
        outputs, _ = read_as(form, tmp_path, items, np.log(table), logits=True)
        assert outputs.probabilities == pytest.approx(table.to_numpy(), abs=1e-8)

    def test_extra_columns_are_ignored_and_named_but_a_class_without_items_stays(self, tmp_path, form):
        items, table = simulated(classes=4, count=60, skill=2)
        extended = table.assign(epoch=40, noise=0, confidence=table.max(axis=1), right=np.arange(60) % 2)
        outputs, notes = read_as(form, tmp_path, items[items.label != "c3"], extended)
        assert outputs.classes == ["c0", "c1", "c2", "c3"]
        assert "rows that match no item (15)" in notes[0]
        assert notes[1] == f"p.{form}: columns ignored (4): epoch, noise, confidence, right."


@pytest.mark.parametrize(("classes", "count"), [(2, 60), (3, 300), (10, 3000), (200, 400)])
def test_a_weak_or_biased_model_is_not_taken_for_a_misnamed_one(classes, count):
    for seed in range(20):
        items, table = simulated(classes=classes, count=count, skill=seed % 2, seed=seed, bias=seed % 3)
        assert refuse_swapped_columns(table.idxmax(axis=1).to_numpy(), items.label.to_numpy(), "p") is None


def test_one_faulty_row_is_named_although_a_class_has_no_items(tmp_path):
    items, table = simulated(classes=3, count=30, skill=1)
    table.iloc[1] = 0.5
    with pytest.raises(InputError, match=r"^p.csv: row 3 .* sum to 1.5"):
        read_as("csv", tmp_path, items[items.label != "c2"], table)
