"""k-means on rows that are seen a block at a time.

With d columns and k clusters, a fit makes these passes, after the rows have been counted:

1. One checks every value, takes the statistics for scaling, and draws a uniform sample. It brings
   back about 10d numbers a partition, and the sample: at most about 34 MB.
2. ``missing="median"`` and ``scale="robust"`` take one or two each, or more for billions of rows.
   They bring back at most about 67 MB of values near the quantiles, which are exact.
3. A rough fit on the sample guides one that draws a second sample, which favours far rows. The
   usual search runs on that.
4. Lloyd's iteration runs on all rows. A pass sends 8kd bytes to each partition, and gets
   8k(2d + 6) back; Dask's workers merge those, so that the client receives one set. Late passes
   also bring back the rows that are nearly as close to a second centre, at most a sixteenth of all
   and 34 MB, and further iterations run on those alone. The last pass is exact, and moves no row.

One more pass each goes to rows of weight 0, rows that tie between centres, a column that may be a
row counter, a sample with too few distinct rows, and a frame of mostly dropped rows.
``precluster=m`` takes one pass after the checks, like an iteration with k = m. Beyond about
4 billion rows of 8 columns the last iterations each need a pass, and a `tol` such as 1e-6 ends the
run sooner.

A sample has about 131,072 rows: fewer beyond 32 columns or under a small `max_memory`, but at least
20 for each cluster. Rows are drawn by their values, so their order and partitioning matter only
through rounding, unless they average over four copies each. From the same centres, the labels and
iterations are those of ``algorithm="lloyd"`` in memory. Under ``"auto"`` without given centres,
`iterations` and `iter_max` count passes instead.
"""
