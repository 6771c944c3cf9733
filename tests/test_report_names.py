"""A report says how each run leaves its defaults, and merges none that were configured differently."""

import shutil
from pathlib import Path

import hydra
import pytest

import o2o
from o2o.report import formats
from o2o.settings.compose import _from_shipped_files
from o2o.settings.files import CONFIG_DIR
from tests.report_runs import DEFAULT, write_run
from tests.support import ALGORITHMS, ROOT, TINY_ONLINE

CALQL, CQL = {"algo.name": "calql"}, {"algo.name": "cql"}
WEAK, ANT = {"task.change.actuators": 0.5}, {"task.name": "antmaze-umaze"}


def report_of(*all_changes, **options):
    for index, changes in enumerate(all_changes):
        write_run(f"runs/{index}", changes=changes, **options)
    return o2o.read_report("runs")


def names(report, table="results"):
    sections = report.tables[table].sections if table in report.tables else []
    return [line[0] for section in sections for line in section.lines]


def notes(report, table="results"):
    return " ".join(report.tables[table].notes)


def test_every_shipped_algorithm_at_its_defaults_has_its_plain_name():
    report = report_of(*({"algo.name": name} for name in ALGORITHMS))
    assert sorted(names(report)) == ALGORITHMS and {row.overrides for row in report.rows} == {""}


def test_settings_are_named_though_nothing_was_swept():
    report = report_of(
        {"algo.beta": 0, "algo.check": "self"},
        CALQL | {"algo.actor.learning_rate": 1e-6},
        WEAK | {"algo.beta": float("inf")},
    )
    assert names(report) == ["o2o beta=0 check=self", "calql actor.learning_rate=1e-06", "o2o beta=inf"]
    assert names(report, "paired") == ["o2o beta=0 check=self vs calql actor.learning_rate=1e-06"]
    assert len(names(report, "scores")) == 3 and "iqm" not in report.tables


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"algo.beta": 0}, "o2o beta=0"),
        ({"algo.online.beta": 0}, "o2o algo.online.beta=0"),
        ({"algo.critic.output_scale": None}, "o2o critic.output_scale=null"),
        ({"algo.entropy.learning_rate": 0.1}, "o2o entropy.learning_rate=0.1"),
        ({"task.reward.scale": 1}, "o2o reward.scale=1"),
        ({"online.warmup_steps": 9}, "o2o online.warmup_steps=9"),
        ({"replay.mode": "append", "replay.offline_ratio": None}, "o2o replay=append"),
        ({"algo.name": "iql", "replay.mode": "mix", "replay.offline_ratio": 0.5}, "iql replay=mix"),
        ({"offline.steps": 0}, "o2o offline.steps=0"),
        *(({"algo.name": n, "offline.steps": 100}, f"{n} offline.steps=100") for n in ("sac", "disc_golf")),
    ],
    ids=str,
)
def test_one_override_is_named_once(changes, name):
    assert set(names(report_of(changes, CQL))) == {name, "cql"}


def test_what_every_run_overrides_is_said_once_in_each_table_and_in_each_line_of_its_csv():
    shared = {"algo.batch_size": 32, "algo.beta": 0}
    report = report_of(shared, shared | WEAK)
    assert names(report, "iqm") == ["o2o beta=0"]
    for table in report.tables.values():
        assert "Every run has batch_size=32." in table.notes
        assert all(
            ",algo.batch_size=32 algo.beta=0," in formats.as_csv([formats.as_record(row)])
            for row in table.rows
        )


def test_a_tasks_own_defaults_split_no_method_but_the_same_value_chosen_does():
    custom = {"task.name": "custom", "task.env_id": "Door-v1"}
    report = report_of({}, ANT, custom, CQL | {"algo.penalty.weight": 10}, CQL | ANT)
    assert names(report, "scores") == ["o2o", "cql", "cql penalty.weight=10"]
    assert names(report, "iqm") == ["o2o"] and "Defaults that differ from task to task" in notes(
        report, "iqm"
    )


def test_a_task_that_leaves_its_defaults_is_spelt_out_when_alone():
    report = report_of(ANT | {"task.dataset": "generated", "task.start": None, "task.collect.noise": 0.9})
    assert "antmaze-umaze: collect.noise=0.9, dataset=generated, start=null." in notes(report)


def test_an_algorithm_of_the_users_own_is_named_by_its_overrides_once_its_file_is_gone():
    Path("mine/algo").mkdir(parents=True)
    text = "# @package _global_\ndefaults: [calql]\nalgo: {name: lower_bound, depth: 3, width: 1}\n"
    Path("mine/algo/lower_bound.yaml").write_text(text)
    arguments = ["--config-dir", str(Path("mine").resolve()), "algo=lower_bound"]
    write_run("runs/a", arguments=arguments)
    write_run("runs/b", changes=WEAK | {"algo.width": 2}, arguments=arguments)
    shutil.rmtree("mine")
    assert names(report_of(CQL), "scores") == ["cql", "lower_bound", "lower_bound width=2"]


def test_an_old_run_of_the_users_own_algorithm_is_held_against_calql():
    report = report_of({"algo.name": "mine", "algo.depth": 3}, arguments=["algo=calql"], old=True)
    assert names(report) == ["mine depth=3"]


def test_a_format_1_run_is_named_by_how_it_differs_from_todays_defaults():
    assert names(o2o.read_report(ROOT / "tests/stored/run-v1")) == ["o2o beta=50 optimism=compounding"]


@pytest.mark.parametrize("old", [False, True])
def test_the_arms_of_a_study_keep_short_names_across_budgets(old):
    arms = {"o2o": {}, "o2o beta=0": {"algo.beta": 0}, "cql": CQL, "iql": {"algo.name": "iql"}}
    borrowed = [arm | {"init_from": "gone", "offline.steps": DEFAULT} for arm in arms.values()]
    ant = ANT | {"preset.name": "cpu_flat", "online.steps": DEFAULT}
    tasks = [{"online.steps": 8000}, WEAK | {"online.steps": 8000}, ant]
    report = report_of(
        *(arm | task for task in tasks for arm in [*borrowed, {"algo.name": "disc_golf"}]), old=old
    )
    expected = [*arms, "disc_golf" + " optimism=compounding" * old]
    assert names(report, "iqm") == expected and names(report) == 3 * expected
    assert "online.steps=18000, eval.every=100, eval.episodes=50 on antmaze-umaze." in notes(report, "iqm")
    assert "online.steps=18000/8000 " in report.tables["iqm"].rows[0].protocol
    assert ("started from gone. Nothing more was recorded" in notes(report, "iqm")) == old


def test_a_budget_chosen_for_one_method_on_one_task_is_not_merged():
    report = report_of({"online.steps": 400}, CQL | {"online.steps": 400}, CALQL, WEAK, CALQL | WEAK)
    assert names(report, "iqm") == ["calql"] and "o2o (online.steps=400)" in names(report, "scores")


def test_an_algorithms_own_budget_splits_nothing():
    paper = {"preset.name": "paper", "online.steps": DEFAULT} | ANT
    tasks = [paper, {"online.steps": DEFAULT}]
    report = report_of(*(task | {"algo.name": name} for task in tasks for name in ("cql", "rlpd")))
    assert names(report, "iqm") == ["cql", "rlpd (online.steps=300000/4000)"]


def test_the_paired_table_says_where_budgets_differ():
    report = report_of({"online.steps": 300}, CALQL, CQL | {"offline.steps": 50}, {"algo.name": "sac"})
    table = report.tables["paired"]
    budgets = ["online.steps=300 against 200", "offline.steps=50 against 100", ""]
    assert [row.unequal_budget for row in table.rows] == budgets
    assert [line[1] for line in table.sections[0].lines] == ["1§", "1§", "1"]
    assert all(budget in notes(report, "paired") for budget in budgets)


def test_a_borrowed_pretraining_is_named_by_how_it_differs_from_the_runs_own():
    write_run("calql", changes=CALQL)
    write_run("light", changes=CALQL | {"algo.penalty.weight": 1})
    write_run("link", changes=CQL | {"init_from": "light"})
    report = report_of({"init_from": "calql"}, CQL | {"init_from": "calql"}, {"init_from": "link"})
    assert names(report) == ["o2o", "o2o algo.offline.penalty.weight=1", "cql pretraining=calql"]
    assert report.tables["results"].notes[-1] == "All pretraining was taken from other runs (init_from)."


@pytest.mark.parametrize(("old", "name"), [(False, "cql pretraining=calql"), (True, "cql")])
def test_another_run_in_the_place_of_the_source_changes_no_name(old, name):
    write_run("pre", changes=CALQL)
    write_run("runs/a", changes=CQL | {"init_from": "pre"}, old=old)
    shutil.rmtree("pre")
    write_run("pre", changes={"algo.name": "iql"})
    assert names(o2o.read_report("runs")) == [name]


def test_a_run_that_really_borrowed_is_named_by_its_source(finished_run):
    o2o.train(*TINY_ONLINE, "algo=cql", f"init_from={finished_run}", "run_dir=runs/a")
    assert names(o2o.read_report(["runs", finished_run])) == ["o2o", "cql pretraining=calql"]


def test_borrowed_and_own_pretraining_are_not_pooled_across_tasks():
    report = report_of({}, WEAK | {"init_from": "runs/0"}, CQL, CQL | WEAK)
    assert names(report, "scores") == ["o2o", "o2o init_from=*", "cql"] and names(report, "iqm") == ["cql"]


def test_an_unfinished_variant_is_not_listed_with_the_plain_algorithm():
    write_run("runs/b", changes={"algo.critic.output_scale": None}, seed=1, finished=False)
    assert [(row.seeds, row.unfinished) for row in report_of({}).rows] == [(1, 0), (0, 1)]


def test_the_value_of_auto_is_given():
    report = report_of({"algo.beta": "auto"}, derived={"beta": 64.7512})
    assert "On pointmaze-umaze, beta=auto came to 64.75 for o2o beta=auto." in notes(report)


def test_a_report_can_be_read_inside_a_program_that_uses_hydra():
    write_run(Path("runs/a"), changes={"task.name": "antmaze-large-play"}, old=True)
    _from_shipped_files.cache_clear()
    with hydra.initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
        assert names(o2o.read_report("runs")) == ["o2o"]
        assert hydra.compose("eval").checkpoint == "latest"


@pytest.mark.parametrize(
    ("changes", "start"),
    [([ANT], "Every policy steers"), ([ANT, {}], "o2o on antmaze-umaze: the policy steers"), ([{}], None)],
)
def test_every_table_says_which_policies_steer_a_gait(changes, start):
    for table in report_of(*changes).tables.values():
        said = [note.partition(" a cloned gait")[0] for note in table.notes if "a cloned gait" in note]
        assert said == [start] * bool(start)
