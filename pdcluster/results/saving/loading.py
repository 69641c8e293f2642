"""Reading a saved model of any version."""

import dataclasses
import os
from typing import Any

import numpy as np

from pdcluster.core.distances.metrics import METRICS
from pdcluster.frames.libraries import LIBRARIES
from pdcluster.prepare.baseline import QUANTILES
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.options import missing_policy
from pdcluster.results.models.assigners import Assigner, NearestCenter
from pdcluster.results.models.census import Census, coded_levels
from pdcluster.results.models.kinds import model_of
from pdcluster.results.models.medoids import NearestMedoid
from pdcluster.results.models.model import Model, Parts
from pdcluster.results.models.printout import describe_preparation
from pdcluster.results.saving.files import VERSION, damaged, read_model
from pdcluster.results.saving.migrations import MIGRATIONS
from pdcluster.results.saving.records import UnknownKindError, decoded


def load(path: str | os.PathLike[str]) -> Model[Any, Any]:
    """Read a model that `Model.save` wrote, exact to the bit. Nothing in it is executed.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or comes from a newer pdcluster.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.kmeans(4, scale=True).model.save("states.json")
    >>> pdcluster.load("states.json").predict(arrests.head(2)).to_dict()
    {'Alabama': 1, 'Alaska': 2}
    """
    version, content = read_model(path)
    try:
        for older in range(version, VERSION):
            content = MIGRATIONS[older](content)
        parts = _with_shaped_centers(decoded(Parts, content))
        _check(parts)
    except UnknownKindError as error:
        raise ValueError(
            f"{os.fspath(path)!r} uses the {error}, which is newer than this pdcluster. Upgrade it."
        ) from None
    except (KeyError, TypeError, ValueError, OverflowError, ZeroDivisionError) as error:
        raise damaged(path, f"a field is wrong ({error})") from None
    return model_of(parts, pickles_rows=True)


def _with_shaped_centers(parts: Parts) -> Parts:
    """JSON keeps no width for the centres of no clusters."""
    if len(parts.naming) or parts.recipe is None:
        return parts
    centers = np.empty((0, parts.recipe.layout.width))
    return dataclasses.replace(parts, groups=dataclasses.replace(parts.groups, centers=centers))


def _check(parts: Parts) -> None:
    """Kernels trust the shapes of their arrays, and anyone can write a file with a checksum."""
    recipe, metric, groups, assigner = (
        parts.recipe,
        parts.metric,
        parts.groups,
        parts.groups.assigner,
    )
    if recipe is None or metric is None or assigner is None or parts.library not in LIBRARIES:
        raise ValueError("recipe, metric, assigner or library")
    if metric.name not in METRICS:
        raise UnknownKindError(f"metric {metric.name!r}")
    missing_policy(recipe.missing)
    k, width, site_count = len(parts.naming), recipe.layout.width, len(assigner.cluster_of_site)
    site_width = width
    if metric.definition.from_sphere is not None and isinstance(assigner, NearestCenter):
        site_width += 1
    by_column = [value for step in recipe.steps for value in _arrays_of(step)]
    by_column += [*_arrays_of(recipe), *_arrays_of(metric)]
    by_cluster = [groups.sizes, groups.radii, *groups.facts.by_cluster().values()]
    shapes: list[tuple[Any, tuple[int, ...]]] = [
        *((array, (width,)) for array in by_column),
        *((array, (k,)) for array in by_cluster),
        (groups.centers, (k, width)),
        (assigner.sites, (site_count, site_width)),
        (assigner.cluster_of_site, (site_count,)),
        (metric.kinds, (width * metric.definition.mixed,)),
        (range(len(recipe.layout.encodings)), (len(recipe.features),)),
        (range(len(parts.naming.color_keys)), (k,)),
    ]
    if parts.baseline.sizes is not None:
        shapes.append((parts.baseline.sizes, (len(QUANTILES), width)))
    if metric.definition.mixed:
        shapes += [(metric.low, (width,)), (metric.ranges, (width,))]
    needs_deviations = groups.census is not None and metric.definition.on_sphere
    if parts.baseline.deviations is not None or needs_deviations:
        shapes.append((parts.baseline.deviations, (width,)))
    if groups.census is not None:
        shapes += _shapes_in(groups.census, k, recipe.layout)
    if not width * site_count or any(np.shape(array) != shape for array, shape in shapes):
        raise ValueError("the shape of an array")
    if metric.definition.column_count not in (None, width):
        raise ValueError(f"the columns of the metric {metric.name!r}")
    _check_sites(assigner, k)
    # These raise unless they know the names that the file gives.
    groups.facts.describe()
    describe_preparation(recipe, metric, most=1)


def _check_sites(assigner: Assigner, k: int) -> None:
    clusters = assigner.cluster_of_site
    are_centers = isinstance(assigner, NearestCenter | NearestMedoid)
    if are_centers and sorted(clusters.tolist()) != list(range(k)):
        raise ValueError("cluster_of_site")
    if clusters.min() < -1 or clusters.max() >= k:
        raise ValueError("cluster_of_site")


def _shapes_in(census: Census, k: int, layout: Layout) -> list[tuple[Any, tuple[int, ...]]]:
    level_count = sum(len(encoding.levels) for encoding in coded_levels(layout).values())
    shapes: list[tuple[Any, tuple[int, ...]]] = [(census.masses, (k,)), (census.squares, (k,))]
    if census.means is not None:
        shapes.append((census.means, (k, layout.width)))
    if census.shares is not None:
        shapes.append((census.shares, (k, level_count)))
    return shapes


def _arrays_of(record: Any) -> list[Any]:
    values = (getattr(record, field.name) for field in dataclasses.fields(record))
    return [value for value in values if isinstance(value, np.ndarray)]
