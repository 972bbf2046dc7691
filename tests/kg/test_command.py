import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from reasoning import kg
from reasoning.embedding.objective import Objective
from reasoning.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from vqa.commands.kg.main import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(capsys):
    def run(*args, status=0):
        assert main([str(arg) for arg in args]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in args else out

    return run


def held_out(model):
    names = model.entities.ids, model.relations.ids, model.entities.ids
    return [
        tuple(v[n] for v, n in zip(names, row, strict=True))
        for row in model.trained.dataset.held["test"]
    ]


def write(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def test_eval_works_alone_and_never_scores_what_was_trained_on(run, model_folder, towns_file):
    report = run("eval", model_folder, "--json")
    assert report["tail"]["mrr"] > 0.8 and report["raw"]["mrr"] < report["mrr"]
    assert (report["side"], report["candidates"], report["filtered"], report["ranks"]) == (
        "both",
        "all 216 entities",
        True,
        72,
    )
    assert run("eval", model_folder, towns_file, "--json")["mrr"] == pytest.approx(report["mrr"])
    assert "heads and tails of 36 test triples, ranked against all 216 entities" in run(
        "eval", model_folder
    )


def test_unseen_names_stay_in_the_denominator(run, model, model_folder, tmp_path):
    write(tmp_path / "test.txt", held_out(model) + [("nobody", "speaks", "language 0")] * 36)
    report = run("eval", model_folder, tmp_path, "--json")
    assert (report["unseen"], report["mrr"]) == (36, pytest.approx(model.evaluate()["mrr"] / 2))


def test_relations_are_named_rightly_with_reciprocals_on(model):
    assert model.evaluate(side="relation")["hits@1"] > 0.9
    assert model.predict("person 0", "?", "language 0")[0]["relation"] == "speaks"
    assert len(model.predict("person 0", "?", "language 0", top_k=99)) == 5


def test_classify_makes_negatives_or_takes_those_given(run, model, model_folder, tmp_path):
    report = run("classify", model_folder, "--json")
    assert (report["negatives"], report["triples"]) == ("generated", 72)
    assert report["accuracy"] > 0.75 and report["roc_auc"] > 0.85
    rows = [(*t, 1) for t in held_out(model)] + [
        (h, r, "person 1", 0) for h, r, _ in held_out(model)
    ]
    write(tmp_path / "test_labelled.txt", rows)
    report = run("classify", model_folder, tmp_path, "--json")
    assert report["negatives"] == "given" and report["pr_auc"] > 0.9
    write(tmp_path / "test_labelled.txt", [*rows, ("a", "b", "c", "maybe")])
    assert "test_labelled.txt:73: a label is 1 or 0" in run(
        "classify", model_folder, tmp_path, status=1
    )


def test_predict_by_id_or_label(run, model_folder):
    assert (
        run("predict", model_folder, "sa\u0303o paulo", "lies in", "?", "--top-k", 1)
        == "country 0\tknown\n"
    )
    heads = run("predict", model_folder, "?", "lies in", "country 0", "--top-k", 2)
    assert sorted(heads.splitlines()) == ["São Paulo (town 0)\tknown", "town 6\tknown"]
    assert "known" not in run("predict", model_folder, "?", "lies in", "country 0", "--hide-known")
    [false] = run("predict", model_folder, "town 0", "lies in", "person 3", "--json")
    assert false["probability"] < 0.5 and not false["known"]


@pytest.mark.parametrize(
    ("triple", "message"),
    [
        (("Sao Palo", "lies in", "?"), "no entity 'Sao Palo'; did you mean 'São Paulo' (town 0)"),
        (("town 0", "leis in", "?"), "no relation 'leis in'; did you mean 'lies in'"),
        (
            ("Springfield", "lies in", "?"),
            "could be 'Springfield' (town 1) or 'Springfield' (town 2)",
        ),
        (("?", "lies in", "?"), "only one of"),
        (("town 0", "lies in"), "give HEAD RELATION TAIL"),
    ],
)
def test_bad_queries(run, model_folder, triple, message):
    assert message in run("predict", model_folder, *triple, status=1)


def test_a_short_list_starts_a_long_one_even_when_scores_tie(model_folder):
    model = kg.load(model_folder)
    for _ in range(2):
        short, long = (model.predict("?", "speaks", "language 0", k) for k in (15, 50_000))
        assert short == long[:15] and len(long) == 216
        model.trained.model.entities.weight[20:] = 1


def test_a_file_of_queries_gives_csv_without_known_facts_or_formulas(
    run, model_folder, towns, tmp_path
):
    rows = [
        ("person 1", "works at", "?"),
        ("?", "lies in", "country 1"),
        ("town 0", "?", "country 0"),
    ]
    queries, output = write(tmp_path / "q.tsv", rows), tmp_path / "out.csv"
    run("predict", model_folder, "--queries", queries, "--top-k", 300, "-o", output)
    answers = list(csv.DictReader(io.StringIO(output.read_text("utf-8-sig"))))
    assert [sum(row["query"] == n for row in answers) for n in "123"] == [215, 214, 4]
    assert not {(row["head"], row["relation"], row["tail"]) for row in answers} & set(towns)
    assert {row["tail_label"] for row in answers if row["tail"] == "firm 3"} == {"'=cmd()"}
    assert "overwrite" in run(
        "predict", model_folder, "--queries", queries, "-o", queries, status=1
    )
    write(queries, [*rows, ("nobody", "speaks", "?")])
    assert "q.tsv:4: the model knows no entity" in run(
        "predict", model_folder, "--queries", queries, status=1
    )


def test_missing_finds_what_was_taken_out_and_doubtful_what_was_put_in(towns):
    taken = [triple for triple in towns if triple[1] == "speaks"][:10]
    wrong = ("person 50", "speaks", "town 3")
    model = kg.train([*(triple for triple in towns if triple not in taken), wrong], dimension=32)

    def triples(facts):
        return [(fact["head"], fact["relation"], fact["tail"]) for fact in facts]

    found = model.missing("speaks", 12)
    assert len(set(triples(found)) & set(taken)) >= 7 and len(set(triples(found))) == 12
    assert [fact["probability"] for fact in found] == sorted(
        (f["probability"] for f in found), reverse=True
    )
    assert wrong in triples(model.doubtful(top_k=5))


def test_paths_go_through_known_and_missing_facts(run, model, model_folder):
    first = run("path", model_folder, "town 0", "lies in", "^lies in", "--top-k", 2)
    assert first == "São Paulo (town 0)\tknown\tvia country 0\ntown 6\tknown\tvia country 0\n"
    report = model.evaluate(hops=2)
    assert report["ranks"] > 5 and report["hits@10"] > 0.6


def test_neighbours_and_export(run, model, model_folder, tmp_path):
    [nearest] = run("neighbours", model_folder, "town 0", "--top-k", 1, "--json")
    assert nearest["entity"] in ("town 6", "firm 0")
    for name in ("v.npz", "v.tsv"):
        run("export", model_folder, "-o", tmp_path / name)
    saved, (ids, vectors) = np.load(tmp_path / "v.npz"), model.vectors()
    assert list(saved["ids"]) == ids and (saved["vectors"] == vectors).all()
    text = np.loadtxt(tmp_path / "v.tsv", delimiter="\t", skiprows=1, usecols=range(1, 33))
    assert text == pytest.approx(vectors, rel=1e-5)


def test_a_graph_too_sparse_to_split_trains_and_says_so(run, tmp_path, capsys):
    data = write(tmp_path / "g.tsv", [(f"a{n}", "r", f"b{n}") for n in range(50)])
    assert main(["train", str(data), "-o", str(tmp_path / "m"), "--batch-size", "9999"]) == 0
    assert "nothing can be held out: the graph is too sparse" in capsys.readouterr().err
    [best] = run("predict", tmp_path / "m", "a7", "r", "?", "--top-k", 1, "--json")
    assert (best["tail"], best["probability"]) == ("b7", None)
    for command in ("eval", "classify"):
        assert "too sparse" in run(command, tmp_path / "m", status=1)
    assert "not an empty folder" in run("train", data, "-o", tmp_path / "m", status=1)


def test_scene_graphs_are_knowledge_graphs(run, tmp_path):
    [scene] = json.loads((ROOT / "examples" / "court.json").read_bytes()).values()
    (tmp_path / "g.json").write_text(json.dumps({str(n): scene for n in range(5)}))
    run("train", tmp_path / "g.json", "-o", tmp_path / "m")
    assert run("predict", tmp_path / "m", "man", "holding", "?", "--top-k", 1) == "racket\tknown\n"


def test_a_killed_run_resumes_to_the_same_model(towns, tmp_path, monkeypatch):
    settings, objective = (
        {"dimension": 8, "epochs": 24, "batch_size": 200, "patience": 0},
        Objective.__call__,
    )

    def killed(self, step):
        if step == 30:
            raise KeyboardInterrupt
        return objective(self, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Objective, "__call__", killed)
        kg.train(towns, tmp_path, **settings)
    with pytest.raises(kg.InputError, match="training has not finished"):
        kg.load(tmp_path)
    whole = kg.train(towns, **settings)
    for _ in ("killed", "finished"):
        resumed = kg.train(towns, tmp_path, resume=True, **settings)
        torch.testing.assert_close(resumed.vectors()[1], whole.vectors()[1])


@pytest.mark.parametrize(
    "settings",
    ["--patience 1 --epochs 200", "--negatives local --samples 12 --batch-size 12 --epochs 8"],
)
def test_two_processes_train_one_model(two_processes, towns_file, tmp_path, settings):
    arguments = ["train", towns_file, "-o", tmp_path / "m", "--dimension", 32, "--device", "cpu"]
    command = [*two_processes, "-m", "vqa.commands.kg", *map(str, arguments), *settings.split()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout) == (0, f"{tmp_path / 'm'}\n"), result.stderr
    assert ("so it stops" in result.stderr) == ("patience" in settings)
    assert kg.load(tmp_path / "m").evaluate(side="tail")["mrr"] > 0.7


def test_help_does_not_import_torch():
    code = "import sys; from vqa.commands.kg.main import main\ntry: main(['train', '-h'])\nfinally: assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0 and "--relation-weight" in result.stdout


def test_a_stored_model_still_answers():
    model = kg.load(ROOT / "tests" / "stored" / "triples-format-3.safetensors")
    [best] = model.predict("Ada Abe", "speaks", "?", top_k=1)
    assert (best["tail"], best["probability"]) == ("German", pytest.approx(0.8433, abs=1e-3))
    assert (model.evaluate()["mrr"], model.classify()["roc_auc"]) == pytest.approx(
        (0.9278, 1.0000), abs=1e-3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--dimension 7", "even number"),
        ("--negatives all --loss margin", "needs negatives"),
        ("--model rescal --dimension 8192", "lower the dimension"),
        ("--learning-rate 1e30", "diverged"),
    ],
)
def test_bad_settings_leave_the_folder_free(run, towns_file, tmp_path, options, message):
    assert message in run("train", towns_file, "-o", tmp_path, *options.split(), status=1)
    assert [path.name for path in tmp_path.iterdir()] in ([], [".lock"])


@pytest.mark.parametrize("model", ["complex", "minerva", "mix"])
def test_a_run_killed_at_its_last_moment_is_no_model(run, towns_file, tmp_path, monkeypatch, model):
    command = "train", towns_file, "-o", tmp_path, "--model", model, "--epochs", 1

    def killed(trained, _):
        if trained.config.model == model:
            raise KeyboardInterrupt
        return np.zeros(0)

    with monkeypatch.context() as patch:
        patch.setattr("reasoning.kg.training.fit_classifier", killed)
        run(*command, status=130)
    assert "has not finished" in run("eval", tmp_path, status=1)
    run(*command, "--resume")
    assert run("eval", tmp_path, "--json")["triples"] == 36


@pytest.mark.parametrize(
    ("file", "part"), [("train", "train"), ("valid", "valid"), ("entity_names", "names")]
)
def test_resuming_notices_changed_data(towns, tmp_path, file, part):
    files = {
        "train": towns[:-6],
        "valid": towns[-6:-3],
        "test": towns[-3:],
        "entity_names": [("town 0", "Bonn"), ("town 1", "Lyon")],
    }
    for name, rows in files.items():
        write(tmp_path / f"{name}.txt", rows)
    kg.train(tmp_path, tmp_path / "m", model="rules")
    write(tmp_path / f"{file}.txt", files[file][:-1])
    with pytest.raises(kg.InputError, match=f"these have changed: data.{part}"):
        kg.train(tmp_path, tmp_path / "m", model="rules", resume=True)


@pytest.mark.parametrize("change", [{"model": "future"}, {"a_new_setting": 1}])
@pytest.mark.parametrize(
    ("stored", "kind", "command"),
    [("rules", "knowledge-graph model", ""), ("ease-recommender", "recommender", "recommend")],
)
def test_a_later_releases_model_says_so(run, tmp_path, stored, kind, command, change):
    file = ROOT / "tests" / "stored" / f"{stored}-format-3.safetensors"
    tensors, settings, _ = load_checkpoint(file, kind)
    save_checkpoint(tmp_path / "m", kind, Checkpoint(tensors, settings | change))
    assert "needs a newer release" in run(*command.split(), "eval", tmp_path / "m", status=1)


@pytest.mark.parametrize(
    "command",
    [
        ("predict", "MODEL", "town 0", "lies in", "?"),
        ("path", "MODEL", "town 0", "lies in"),
        ("missing", "MODEL"),
        ("doubtful", "MODEL"),
        ("neighbours", "MODEL", "town 0"),
        ("export", "MODEL"),
        ("rules", "DATA"),
    ],
)
def test_results_replace_only_their_own_kind(run, model_folder, towns_file, tmp_path, command):
    command = [{"MODEL": model_folder, "DATA": towns_file}.get(word, word) for word in command]
    output, other = tmp_path / "out.tsv", write(tmp_path / "other.tsv", [("a", "r", "b")])
    (tmp_path / "link.csv").symlink_to(towns_file)
    for _ in range(2):
        run(*command, "-o", output)
    output.chmod(0o444)
    causes = {
        output: "read-only",
        other: "holds something other than",
        towns_file: "would overwrite",
        tmp_path / "link.csv": "would overwrite",
    }
    for path, cause in causes.items():
        before = path.read_bytes()
        assert cause in run(*command, "-o", path, status=1) and path.read_bytes() == before


def test_guesses_that_were_trained_on_are_kept(run, model_folder, tmp_path):
    run("missing", model_folder, "-o", guesses := tmp_path / "guesses.csv")
    run(
        "train",
        guesses,
        "--columns",
        "head,relation,tail",
        "--model",
        "rules",
        "-o",
        tmp_path / "m",
    )
    moved = guesses.rename(tmp_path / "moved.csv")
    assert "the model was trained on" in run("missing", tmp_path / "m", "-o", moved, status=1)
    run("missing", model_folder, "-o", moved)


def test_an_archive_of_other_arrays_is_kept(run, model_folder, tmp_path):
    for _ in range(2):
        run("export", model_folder, "-o", tmp_path / "v.npz")
    np.savez(tmp_path / "v.npz", own=[1])
    assert "other than vectors" in run("export", model_folder, "-o", tmp_path / "v.npz", status=1)


def test_figures_on_validation_say_how_it_was_used(run, model_folder, explainer):
    assert "was fitted on them" in run("eval", explainer("mix"), "--split", "valid")
    assert run("eval", model_folder, "--split", "valid", "--json")["used_in_training"] == "tuned"
    assert run("eval", explainer("mix"), "--json")["used_in_training"] is None


def test_a_query_with_an_empty_cell_is_refused(model):
    with pytest.raises(kg.InputError, match="row 2: a cell is empty"):
        model.predict_all([("town 0", "lies in", "?"), ("town 0", "lies in", "")])
