"""The names of the linkage methods, and whose convention each follows."""

from pdcluster import arguments

CONVENTIONS = {
    "complete": "as in R and SciPy",
    "single": "as in R and SciPy",
    "average": "as in R and SciPy",
    "mcquitty": "as in R; SciPy's weighted",
    "ward.D2": "as in R; SciPy's ward",
    "ward.D": "as in R: on the distances as given",
    "centroid": "as in R: on the distances as given",
    "median": "as in R: on the distances as given",
    "centroid.D2": "SciPy's centroid: on squared distances",
    "median.D2": "SciPy's median: on squared distances",
}
_OTHER_SPELLINGS = {"weighted": "mcquitty", "ward": "ward.D2"}
LINKAGES = (*CONVENTIONS, *_OTHER_SPELLINGS)


def linkage_method(method: object) -> str:
    name = arguments.choice("method", method, LINKAGES)
    return _OTHER_SPELLINGS.get(name, name)
