"""The JSON file of a model, in format version 2.

format, version
    ``"pdcluster.Model"`` and 2.
sha256
    The digest of ``model``, as JSON with sorted keys and no spaces.
model.recipe.layout
    ``features``: their names (text, numbers, or lists for tuples). ``encodings``: for each, null
    or its ``kind`` with its levels, first day or length.
model.recipe.steps
    In order, each with its ``kind`` (``fill``, ``log``, ``balance``, ``scale``) and a value for
    each column of the matrix.
model.recipe
    Also the policy for ``missing``, the extremes ``low`` and ``high``, and what was ``left_out``.
model.metric
    ``name``, ``p``, the columns' ``weights``, and Gower's ``kinds``, ``low`` and ``ranges``.
model.groups
    ``sizes``, prepared ``centers`` and ``radii``; the method's own ``facts``; the ``assigner``,
    with its ``sites`` and the cluster of each; and for `drift` the ``census``: each cluster's
    mass, sum of squared distances and means.
model.naming
    The ``labels``, whether they are categories, and their ``colors``.
model.baseline
    The quantiles against which new rows are checked, and the columns' standard deviations.
model.library, model.is_weighted, model.weights_column
    The kind of frame that ``centers`` is returned as, and the fit's weights.

A missing value in an array is null. A later release may add a ``kind``, or a field with a default,
without a new version. Version 1 (``"pdcluster.KMeansModel"``) holds k-means on plain numbers, and
opens with the same predictions.
"""
