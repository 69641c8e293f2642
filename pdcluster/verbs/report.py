"""`report`."""

from typing import Any, Unpack

from pdcluster import arguments
from pdcluster.prepare.options import Preparation
from pdcluster.results.reports.report import Report
from pdcluster.verbs.reading.options import with_options


@with_options
def report(
    frame: Any,
    labels: Any = None,
    *,
    title: str | None = None,
    exemplars: int = 3,
    metric: str | None = None,
    p: float | None = None,
    weights: Any = None,
    **options: Unpack[Preparation],
) -> Report:
    """Describe the clusters on one HTML page, for readers who have not seen the data.

    It has their sizes, a table that compares them, a scatter plot, `explain`, `rules` and
    `exemplars` for each, how distinct they are, and the set-up. It needs matplotlib, and takes up
    to 100 clusters. `columns` and `exclude` choose the columns that describe the clusters; a fit's
    silhouette and scatter plot always use its own features.

    Parameters
    ----------
    labels, metric, p, weights
        As in `silhouette`. For plain labels, gaps are filled with medians to measure the rows, and
        a frame without numbers is measured by Gower's distance.
    title
        The page's heading.
    exemplars
        The number of typical rows to show for each cluster, with their features and their names
        from `row_names` or a named index. At 0 the page has single rows only as unnamed dots.

    Returns
    -------
    Report
        A notebook shows it, and ``save(path)`` writes it.

    Examples
    --------
    >>> college = pdcluster.datasets.college()
    >>> fit = college.cluster.kmeans(4, scale=True)
    >>> college.cluster.report(fit, title="Four kinds of college").save("colleges.html")
    """
    import pdcluster.plots  # noqa: F401 (its error says how to get matplotlib)
    from pdcluster.verbs.reporting.gathering import gather

    if title is not None and not isinstance(title, str):
        raise TypeError(f"title must be text; got {title!r}.")
    most_typical = arguments.whole_number("exemplars", exemplars, least=0)
    return Report(gather(frame, labels, title, most_typical, metric, p, weights, options))
