"""Running the other verbs for a report."""

import io
from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import wrap
from pdcluster.plots.colors import colors_of
from pdcluster.plots.profile import Table, cell_colors, notes_on
from pdcluster.plots.scatter.picture import draw_scatter
from pdcluster.plots.scatter.scene import Scene
from pdcluster.prepare.options import Options
from pdcluster.results.labels import fit_of
from pdcluster.results.models.facts import KMeansFacts
from pdcluster.results.models.printout import describe_preparation
from pdcluster.results.reports.content import Cell, Cluster, Content, Finding, Grid, Quality
from pdcluster.verbs.drawing.profile import read_table
from pdcluster.verbs.drawing.scatter import declared_names, placed_features
from pdcluster.verbs.explaining import explain
from pdcluster.verbs.reading.labelled import Labelled, given_labels, given_weights
from pdcluster.verbs.reporting.discretion import NO_RULE, Discretion
from pdcluster.verbs.reporting.measuring import COLUMN_CHOICE, measured_rows
from pdcluster.verbs.reporting.separation import Sample, separations
from pdcluster.verbs.reporting.typical import showable_columns, shown_columns, typical_rows
from pdcluster.verbs.rules import rules

_MOST_CLUSTERS = 100  # each has a section, and nobody reads more
_MOST_COLUMNS_NAMED = 30
_PICTURE_INCHES, _DOTS_PER_INCH = 6, 180  # sharp on a dense screen at the width of the page
_SAID_IN_WORDS = ("Explained", "Within")  # lines of a summary, for which the page has R²


def gather(
    frame: Any,
    labels: Any,
    title: str | None,
    most_typical: int,
    metric: object,
    p: object,
    weights: Any,
    options: Options,
) -> Content:
    table = wrap(frame)
    given = given_labels(table, labels)
    naming = given.labelling.naming
    if len(naming) > _MOST_CLUSTERS:
        raise ValueError(
            f"A report has a section for each cluster, and takes at most {_MOST_CLUSTERS}; these "
            f"labels have {len(naming):,}. Report on some of them, or use explain and rules."
        )
    choice: Any = {name: options[name] for name in COLUMN_CHOICE if name in options}
    labelled = measured_rows(frame, labels, given, options, metric, p, weights)
    findings = explain(frame, labels, weights=weights, **choice)
    found_rules = rules(frame, labels, weights=weights, **choice)
    headcount = findings._payload.headcount
    showable = showable_columns(table, labelled, choice) if most_typical else []
    discretion = Discretion.of(headcount.sizes, [table.names[at] for at in showable])
    profile = read_table(table, labels, "mean", True, weights, None, choice, discretion.withheld)
    names = list(map(headcount.name, range(len(naming))))

    sample = Sample.of(labelled)
    name_of = dict(zip(naming.labels, names, strict=True))
    width, separation_of = separations(labelled, sample, name_of)
    findings_of = _findings(findings)
    mentioned = {finding.column for own in findings_of.values() for finding in own[:2]}
    positions = shown_columns(table, showable, mentioned)
    named_rows = declared_names(table, given, choice)
    typical_of = typical_rows(table, positions, named_rows, labelled, sample, most_typical)
    colors, clusters = colors_of(naming.color_keys), []
    for code, label in enumerate(naming.labels):
        *rule, verdict = [NO_RULE] if discretion.is_small[code] else found_rules.sentences[label]
        cluster = Cluster(
            names[code],
            to_hex(colors[code]),
            int(headcount.sizes[code]),
            float(headcount.shares[code]),
            discretion.findings(code, findings_of[label]),
            rule,
            verdict,
            separation_of.get(label),
            typical_of.get(label),
        )
        clusters.append(cluster)
    scene = _scene(table, labelled, given_weights(table, given, weights)[0])
    sampled = len(sample.rows) if len(sample.rows) < len(labelled.rowset) else None
    return Content(
        title,
        table.height,
        headcount.is_weighted,
        clusters,
        findings.notes,
        None if width is None else Quality(width, sampled, _r2(labels)),
        _as_png(scene),
        any(direction.loadings for direction in scene.directions),
        bool(np.isfinite(scene.points[scene.codes < 0]).all(axis=1).any()),
        _comparison(profile, names),
        [*notes_on(profile), *discretion.notes()],
        _set_up(labels, labelled),
    )


def _findings(explained: Any) -> dict[Hashable, list[Finding]]:
    table = wrap(explained._plain())
    columns = list(map(str, table.values(table.names.index("column"), np.arange(table.height))))

    def finding(sentence: str) -> Finding:
        subjects = [column for column in columns if sentence.startswith(f"{column} is ")]
        return Finding(sentence, max(subjects, key=len, default=""))

    return {label: list(map(finding, own)) for label, own in explained.sentences.items()}


def _scene(frame: Frame, labelled: Labelled, weights: Any) -> Scene:
    assert labelled.prepared is not None
    points, directions = placed_features(frame, labelled.prepared, weights)
    return Scene(points, directions, *labelled.whole, weights, {})


def _as_png(scene: Scene) -> bytes:
    figure, file = Figure(figsize=(_PICTURE_INCHES, 1), dpi=_DOTS_PER_INCH), io.BytesIO()
    draw_scatter(scene, hulls=False, zoom=True, equal=False, legend=False, ax=figure)
    figure.savefig(file, format="png", dpi=_DOTS_PER_INCH, facecolor="white")
    return file.getvalue()


def _comparison(profile: Table, names: list[str]) -> Grid:
    rows = []
    for line, colors in zip(profile.lines, cell_colors(profile), strict=True):
        *texts, overall = line.texts
        rows.append([Cell(text, *own) for text, own in zip(texts, colors, strict=True)])
        rows[-1].append(Cell(overall))
    return Grid([*names, "Overall"], [line.name for line in profile.lines], rows)


def _r2(labels: Any) -> float | None:
    fit = fit_of(labels)
    facts = None if fit is None else fit.model._parts.groups.facts
    return facts.r2 if isinstance(facts, KMeansFacts) else None


def _set_up(labels: Any, labelled: Labelled) -> dict[str, str]:
    fit, prepared = fit_of(labels), labelled.prepared
    assert prepared is not None
    measured = {"Metric": prepared.metric.title}
    measured |= describe_preparation(prepared.recipe, prepared.metric, _MOST_COLUMNS_NAMED)
    if fit is None:
        return {"Clusters": "given as labels, and measured as follows"} | measured
    made = fit.model._set_up(_MOST_COLUMNS_NAMED)
    made = {name: fact for name, fact in made.items() if name not in _SAID_IN_WORDS}
    # The call may measure the clusters otherwise than they were made.
    others = {f"{name} (this page)": own for name, own in measured.items() if made.get(name) != own}
    return {"Clusters": fit.model._parts.groups.facts.title} | made | others
