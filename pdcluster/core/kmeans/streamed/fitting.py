"""k-means on rows that are not collected: search on a sample, then iterate on all rows."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Block, BlockedRows
from pdcluster.core.kmeans.distinct import count_distinct, too_few_rows
from pdcluster.core.kmeans.fitting import fit, sweep
from pdcluster.core.kmeans.streamed.iterating import Outcome, Rules, iterate
from pdcluster.core.kmeans.streamed.lottery import Lottery
from pdcluster.core.kmeans.streamed.passes import members_of, sample_for
from pdcluster.core.kmeans.streamed.sampling import uniform_sample, weighted_sample
from pdcluster.core.kmeans.summary import Clustering


class SearchOptions(TypedDict):
    """As `fit` and `sweep` take them."""

    nstart: int
    algorithm: str
    iter_max: int
    tol: float
    seed: int


def fit_blocks(
    rows: BlockedRows,
    k: int,
    *,
    init: str | Floats,
    with_weightless: BlockedRows | None,
    **search: Unpack[SearchOptions],
) -> Clustering:
    """`fit` without labels. Clusters are numbered by first appearance, unless `init` has centres.

    `with_weightless` also holds the rows of weight 0, which count in the sizes and the numbering.
    """
    sample = sample_for(rows, k)
    if (distinct := count_distinct(sample.points, k)) < k:
        raise too_few_rows(k, distinct)
    is_seeded = isinstance(init, str)
    plain_rules = Rules(search["iter_max"], search["tol"])
    if k == 1:
        # It ends after a single pass, whose sum of squares is accurate only from a near start.
        mean = np.average(sample.columns, axis=1, weights=sample.weights)
        (outcome,) = iterate(rows, [mean[None]], plain_rules)
    elif isinstance(init, str):
        rows, sample, lottery = _draw_samples(rows, sample, k, search["seed"])
        start = fit(sample.points, k, init=init, weights=sample.weights, **search)
        (outcome,) = iterate(rows, [start.centers], _seeded_rules(search, lottery))
    else:
        (outcome,) = iterate(rows, [init], plain_rules)
    clustering = _by_appearance(outcome) if is_seeded else outcome.clustering
    if with_weightless is None:
        return clustering
    return _count_weightless(with_weightless, clustering, renumber=is_seeded)


def sweep_blocks(
    rows: BlockedRows,
    sample: Block,
    ks: Sequence[int],
    *,
    init: str,
    **search: Unpack[SearchOptions],
) -> list[Clustering]:
    """`fit_blocks` for each of the ascending `ks`. `sample` is `sample_for(rows, ks[-1])`."""
    rows, sample, lottery = _draw_samples(rows, sample, ks[-1], search["seed"])
    starts = sweep(sample.points, ks, init=init, weights=sample.weights, **search)
    rules = _seeded_rules(search, lottery)
    outcomes = iterate(rows, [start.centers for start in starts], rules)
    if search["algorithm"] == "auto":
        _mend_rises(rows, outcomes, rules)
    return [_by_appearance(outcome) for outcome in outcomes]


def _draw_samples(
    rows: BlockedRows, sample: Block, k: int, seed: int
) -> tuple[BlockedRows, Block, Lottery]:
    """`rows` with the uniform sample to use, the sample to search on, and what drew them."""
    lottery = Lottery.of(rows)
    uniform = uniform_sample(rows, lottery, k, seed)
    if count_distinct(uniform.points, k) == k:
        rows, sample = rows._replace(sample=uniform), uniform
    return rows, weighted_sample(rows, sample, lottery, k, seed), lottery


def _seeded_rules(search: SearchOptions, lottery: Lottery) -> Rules:
    # On rows without clusters Lloyd creeps on for many hundreds of iterations, which cost little
    # in memory. "auto" promises a fixed point, and not Lloyd's count.
    counts_passes = search["algorithm"] == "auto"
    iter_max, tol = search["iter_max"], search["tol"]
    return Rules(iter_max, tol, lottery, breaks_ties=not tol, counts_passes=counts_passes)


def _mend_rises(rows: BlockedRows, outcomes: list[Outcome], rules: Rules) -> None:
    """Replace each outcome whose sum of squares is above that of the one before it."""
    for at in range(1, len(outcomes)):
        fewer, more = outcomes[at - 1].clustering, outcomes[at].clustering
        if more.withinss.sum() > fewer.withinss.sum():
            # The repeated centres get no rows, and so move to far ones; from there the sum falls.
            start = np.resize(fewer.centers, more.centers.shape)
            (outcomes[at],) = iterate(rows, [start], rules._replace(skip_ahead_by=None))


def _by_appearance(outcome: Outcome) -> Clustering:
    return outcome.clustering.reordered(np.argsort(outcome.first_rows, kind="stable"))


def _count_weightless(rows: BlockedRows, clustering: Clustering, renumber: bool) -> Clustering:
    """With the sizes that `predict` gives for `rows`, some of which had no part in the fit."""
    sizes, _, _, first_rows = members_of(rows, clustering.centers)
    if renumber and (np.diff(first_rows) < 0).any():
        # A tied row goes to the first of its nearest centres, so a new order needs a new count.
        clustering = _by_appearance(Outcome(clustering, first_rows))
        sizes = members_of(rows, clustering.centers).sizes
    return clustering._replace(sizes=sizes)
