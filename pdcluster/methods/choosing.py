"""The method that a verb's `method=` names."""

from pdcluster import arguments
from pdcluster.methods.base import Method
from pdcluster.methods.hclust import Linkage
from pdcluster.methods.hdbscan import TAKES_NO_K, Hdbscan
from pdcluster.methods.kmeans import KMeans
from pdcluster.methods.kmedoids import KMedoids
from pdcluster.methods.sized_kmeans import SizedKMeans
from pdcluster.results.models.facts import Facts
from pdcluster.results.trees.linkages import LINKAGES, linkage_method

_KINDS: tuple[type[Method], ...] = (KMeans, SizedKMeans, KMedoids, Linkage, Hdbscan)


def method_named(name: object, kmeans: KMeans, on_distances: bool = False) -> Method:
    """By default `kmeans`, or on distances alone k-medoids with as many starts."""
    kmedoids = KMedoids(kmeans.nstart)
    if name is None:
        return kmedoids if on_distances else kmeans
    if isinstance(name, str) and name.lower() == "hdbscan":
        raise ValueError(TAKES_NO_K)
    methods: dict[str, Method] = {"kmeans": kmeans, "kmedoids": kmedoids}
    chosen = arguments.choice("method", name, (*methods, *LINKAGES))
    method = methods.get(chosen) or Linkage(linkage_method(chosen))
    if on_distances and not method.takes_distances:
        raise ValueError(
            f"method={name!r} needs the rows' values, and distances alone have none. Choose "
            "'kmedoids', or a linkage such as 'average'."
        )
    return method


def method_behind(facts: Facts) -> Method:
    methods = (kind.behind(facts) for kind in _KINDS)
    return next(method for method in methods if method is not None)
