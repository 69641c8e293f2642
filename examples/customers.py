"""Segment a shop's customers, write a report, and see a month later whether the segments hold."""

from pathlib import Path

import pdcluster

pictures = Path("pictures")
pictures.mkdir(exist_ok=True)

# customer_id is recognised as an identifier, and a warning says that it is left out.
customers = pdcluster.datasets.customers("1998-05")
next_month = pdcluster.datasets.customers("1998-06")

curve = customers.cluster.elbow(log=["spend", "orders"], scale=True)
curve.plot().figure.savefig(pictures / "customers_elbow.png")
fit = customers.cluster.kmeans(4, log=["spend", "orders"], scale=True, numbering="size")
fit = fit.relabel(["Regular", "Lapsed", "Occasional", "Champions"])
customers.cluster.report(fit, title="Customer segments, May 1998").save("segments.html")
fit.model.save("segments.json")
drift = pdcluster.load("segments.json").drift(next_month)

print(f"The elbow bends most at k = {curve.bend}.\n")
print(customers.cluster.explain(fit, n=2))
print("\nA month later:")
print(drift.round(2))
print("\nWho moved:")
before = customers.assign(cluster=fit)
after = next_month.assign(cluster=fit.predict(next_month))
print(pdcluster.transitions(before, after, on="customer_id"))
print("\nWrote pictures/customers_elbow.png, segments.html and segments.json.")
