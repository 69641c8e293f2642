"""Cluster the countries of each year on their own, inside one polars query."""

import polars as pl

import pdcluster

countries = pl.from_pandas(pdcluster.datasets.gapminder().reset_index()).drop_nulls("gdp")
features = pl.struct(pl.col("gdp").log(), "life_expectancy")

labelled = countries.with_columns(features.cluster.kmeans(4, scale=True).over("year"))

# Each year is numbered on its own, so compare years by what their clusters are like.
print(
    labelled.filter(pl.col("year").is_in([1970, 2011]))
    .group_by("year", "cluster")
    .agg(pl.len().alias("countries"), pl.col("life_expectancy").mean().round(1))
    .sort("year", "life_expectancy")
)
