import ctypes
import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from documents import decay, document, op

import esmc


def test_a_path_a_text_and_a_dict_give_one_model(tmp_path):
    path = tmp_path / "case.esm"
    path.write_text(json.dumps(decay()))
    with_numpy = decay()
    with_numpy["models"]["M"]["variables"]["k"]["default"] = np.float32(0.5)
    for source in (path, str(path), "\n" + path.read_text(), decay(), with_numpy):
        model = esmc.load(source)
        assert [variable.name for variable in model.states + model.observed] == ["M.c", "M.loss"]
        assert model.inputs == (esmc.Variable("M.k", default=0.5),)


def test_a_mistake_in_a_document_is_located(tmp_path):
    path = tmp_path / "case.esm"
    path.write_text(json.dumps(document({"c": "kk"}, {"c": 1}, {"k": 1}), indent=1))
    with pytest.raises(esmc.Error, match=r'(?s)case\.esm:\d+:\d+.*"kk"') as caught:
        esmc.load(path)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (str(again), again.code) == (str(caught.value), caught.value.code)
    assert f"[{again.code}]" in str(again)


@pytest.mark.parametrize(
    ("source", "keywords", "phrase"),
    [
        ("absent.esm", {}, "cannot read"),
        (3, {}, "from a path"),
        ({"esm": object()}, {}, "not JSON"),
        ("{\ud800", {}, "not Unicode"),
        (decay(), {"D": {"N": 1.5}}, "`D` must be"),
        (decay(), {"unit": "warn"}, "did you mean `units`"),
    ],
)
def test_a_wrong_argument_of_load_is_named(source, keywords, phrase):
    with pytest.raises(esmc.Error, match=phrase):
        esmc.load(source, **keywords)


def test_mistakes_in_units_may_be_warnings(monkeypatch):
    wrong = document({"c": op("+", "a", "b")}, {"c": 0}, {"a": {"units": "m"}, "b": {"units": "km"}})
    with pytest.raises(esmc.Error, match="unit_inconsistency"):
        esmc.load(wrong)
    monkeypatch.setenv("ESMC_UNITS", "warn")
    with pytest.warns(esmc.Warning, match="unit_inconsistency") as caught:
        esmc.load(wrong)
    assert caught[0].filename == __file__


def end_of(model, k):
    return float(model.run(times=[1], set={"k": k})["M.c"][0])


def test_a_model_goes_to_another_process_and_needs_no_file_there(tmp_path):
    path = tmp_path / "case.esm"
    path.write_text(json.dumps(decay()))
    model = esmc.load(path)
    path.write_text(json.dumps(document({"c": 0}, {"c": 1}, {"k": 1})))
    assert pickle.loads(pickle.dumps(model)).equations == model.equations
    path.unlink()
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert list(pool.map(end_of, [model] * 2, [1, 2])) == [end_of(model, 1), end_of(model, 2)]


def test_a_pickle_is_refused_once_a_mounted_file_has_changed(tmp_path):
    root = document({}, {}, {})
    root["models"]["M"]["subsystems"] = {"Part": {"ref": "part.esm"}}
    (tmp_path / "root.esm").write_text(json.dumps(root))
    (tmp_path / "part.esm").write_text(json.dumps(decay()))
    pickled = pickle.dumps(esmc.load(tmp_path / "root.esm"))
    (tmp_path / "part.esm").write_text(json.dumps(decay()).replace("0.5", "0.6"))
    with pytest.raises(esmc.Error, match="has changed"):
        pickle.loads(pickled)


def test_a_notebook_shows_variables_and_equations_as_text():
    hostile = decay()
    hostile["models"]["M"]["variables"]["k"]["description"] = "<script>alert(1)</script>"
    page = esmc.load(hostile)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "M.loss" in page and "0.5" in page and "D(" in page


def test_a_documents_own_tests_give_verdicts():
    tested = decay()
    tested["models"]["M"]["tests"] = [
        {
            "id": name,
            "time_span": {"start": 0, "end": 2},
            "assertions": [{"variable": "c", "time": 2, "expected": expected, "tolerance": {"rel": 1e-4}}],
        }
        for name, expected in [("right", 2 / np.e), ("wrong", 1)]
    ]
    model = esmc.load(tested)
    right, wrong = model.test()
    assert right and not wrong and wrong.name == "M/wrong"
    assert wrong.mismatches[0].actual == pytest.approx(2 / np.e, rel=1e-4)
    assert len(model.test(filter="wrong")) == 1


def test_a_library_is_built(tmp_path):
    files = esmc.load(decay()).build(tmp_path, name="box", cells=True, per_cell="k")
    assert files[0] == tmp_path / "libbox.so" and hasattr(ctypes.CDLL(files[0]), "box_set_cells")


def test_a_mechanism_is_imported(tmp_path):
    source = tmp_path / "pair.kpp"
    source.write_text("#DEFVAR\nA = IGNORE; B = IGNORE;\n#EQUATIONS\n<R1> A = B : 0.5;\n#INITVALUES\nA = 2; B = 0;\n")
    model = esmc.import_mechanism(source, output=tmp_path / "pair.esm")
    assert esmc.load(tmp_path / "pair.esm").equations == model.equations
    (made,) = model.run(times=[2], vars="B").values()
    assert made.item() == pytest.approx(2 - 2 / np.e, rel=1e-5)
    with pytest.raises(esmc.Error, match="it is an input"):
        esmc.import_mechanism(source, output=source)
