"""What a scatter plot shows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.plots.scatter.directions import Direction
from pdcluster.plots.scatter.dots import can_be_counted


class Scene(NamedTuple):
    """The rows of a scatter plot. Those with NaN are counted in a note."""

    points: Floats  # (n, 2), or (n, 1) for a strip of each cluster
    directions: Sequence[Direction]
    codes: Ints  # -1 for a row without a label
    naming: Naming
    weights: Floats | None
    names: Mapping[int, object]  # by row, for those that are to be named


def without_gaps(scene: Scene) -> tuple[Scene, int]:
    if not np.isnan(scene.points.sum()):
        return scene, 0
    is_kept = np.asarray(~np.isnan(scene.points).any(axis=1))
    new_rows = np.cumsum(is_kept) - 1
    kept = scene._replace(
        points=scene.points[is_kept],
        codes=scene.codes[is_kept],
        weights=None if scene.weights is None else scene.weights[is_kept],
        names={int(new_rows[row]): name for row, name in scene.names.items() if is_kept[row]},
    )
    return kept, len(is_kept) - len(kept.codes)


def as_strips(scene: Scene, entries: list[str]) -> Scene:
    strips = np.where(scene.codes < 0, len(scene.naming), scene.codes).astype(np.float64)
    directions = [*scene.directions, Direction("Cluster", levels=entries)]
    return scene._replace(points=np.column_stack([scene.points, strips]), directions=directions)


def jittered(scene: Scene) -> Scene:
    """Rows are spread across their level's strip, unless they are few enough kinds to count."""
    for side, other in ((0, 1), (1, 0)):
        if scene.directions[side].levels and not scene.directions[other].levels:
            if can_be_counted(scene.points[:, other]):
                break
            points = scene.points.copy()
            points[:, side] += np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
            return scene._replace(points=points)
    return scene


def in_units(flat: Floats, scene: Scene) -> Floats:
    columns = zip(scene.directions, flat.T, strict=True)
    return np.column_stack([direction.in_units(values) for direction, values in columns])
