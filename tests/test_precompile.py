"""`precompile`. That it reaches every kernel is checked in the benchmarks, as it takes minutes."""

import pdcluster
from pdcluster import compiling
from pdcluster.core.runtime import hot, settings


def test_every_step_runs_compiled_and_without_the_limit_on_memory(monkeypatch):
    path = hot.switch_when_hot(lambda: "interpreted", lambda: lambda: "compiled", patience=1)
    seen = []

    def step():
        seen.append((path(), settings.current().max_memory))

    for name in ("_kmeans_steps", "_metric_steps", "_large_tree_steps", "_other_steps"):
        monkeypatch.setattr(compiling, name, lambda: [step])
    with pdcluster.config(max_memory=1000):
        pdcluster.precompile()
        step()
    assert seen == [("compiled", None)] * 4 + [("interpreted", 1000)]
