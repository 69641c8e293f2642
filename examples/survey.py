"""What kinds of patient does a liver clinic see? Gower and k-medoids on mixed data with gaps."""

import tempfile
from pathlib import Path

import pandas as pd

import pdcluster

patients = pdcluster.datasets.pbc()
# Gower's distance goes by each column's type, so say which numbers are really categories.
for sign in ("ascites", "hepato", "spiders"):
    patients[sign] = patients[sign].map({0: "no", 1: "yes"})
edema = patients["edema"].map({0: "none", 0.5: "mild", 1: "resistant"})
patients["edema"] = pd.Categorical(edema, ["none", "mild", "resistant"], ordered=True)

# Patients outside the trial had only basic tests. A row with many gaps is near to all others, and
# would make a poor medoid, so fit on the trial and score the rest afterwards.
in_trial = patients["trt"].notna()
known, arrivals = patients[in_trial], patients[~in_trial]
setup = {
    "metric": "gower",
    "exclude": ["trt", "time", "status"],  # the treatment and the outcome
    "log": ["bili", "chol", "copper", "alk.phos", "ast", "trig"],  # they have long tails
}
print(f"{len(known)} patients, of whom {known.isna().any(axis=1).sum()} have gaps.")

curve = known.cluster.elbow(range(2, 9), method="kmedoids", silhouette=True, **setup)
k = int(curve["silhouette"].idxmax())
print(curve[["silhouette"]].round(3).T)
print(f"The silhouette is widest at k = {k}.")

fit = known.cluster.kmedoids(k, **setup).relabel(by="bili")
print("\nEach cluster's medoid is a real patient. Bilirubin rises from the first to the last:")
print(fit.medoids[["age", "sex", "ascites", "hepato", "spiders", "edema", "bili", "stage"]])

print("\nThe outcome, which the clusters never saw:")
died = known["status"] == 2
print(pd.DataFrame({"patients": fit.sizes, "died": died.groupby(fit).mean().round(2)}))

# The file holds the medoids' features, but neither their case numbers nor their outcomes.
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "patients.json")
    fit.model.save(path)
    model = pdcluster.load(path)

scored = model.predict(arrivals, details=True)
print(f"\n{len(scored)} new patients, scored from the file:")
print(scored.head().round(3))
died = (arrivals["status"] == 2).groupby(scored["cluster"])
print(pd.DataFrame({"patients": died.size(), "died": died.mean().round(2)}))
