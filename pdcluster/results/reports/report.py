"""What `report` returns."""

import os

from pdcluster.results.reports.content import Content
from pdcluster.results.reports.page import as_document, as_fragment, title_of
from pdcluster.results.saving.files import write_text


class Report:
    """One self-contained HTML page, from `report`. A notebook shows it.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.report(arrests.cluster.cutree(3, scale=True))
    Report: 3 clusters of 50 rows. Write it with .save("report.html").
    """

    def __init__(self, content: Content) -> None:
        self._content = content

    @property
    def html(self) -> str:
        """The whole page. It has no script, and fetches nothing."""
        return as_document(self._content)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. A failure leaves an old file whole.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> arrests.cluster.report(arrests.cluster.kmeans(4, scale=True)).save("states.html")
        """
        write_text(path, self.html)

    def __repr__(self) -> str:
        return f'Report: {title_of(self._content)}. Write it with .save("report.html").'

    def _repr_html_(self) -> str:
        return as_fragment(self._content)
