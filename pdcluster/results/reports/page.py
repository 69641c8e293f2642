"""From a report's content to HTML. It is built as a tree, so that all text is escaped."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from pdcluster.messages import counted
from pdcluster.results.describing.amounts import percent
from pdcluster.results.reports.content import Cluster, Content, Finding, Grid, Quality, Separation

# Kaufman and Rousseeuw's (1990) bands of the mean silhouette width, from the top.
_BANDS = (0.7, 0.5, 0.25)
_VERDICTS = (
    "The clusters are clearly separate.",
    "The clusters are fairly distinct.",
    "The clusters differ but shade into each other, so rows near a border could belong to either.",
    "The clusters overlap heavily. Take them as one way to divide the rows, not as natural groups.",
)
_SEPARATIONS = ("Clearly separate", "Fairly distinct", "Shades into others", "Overlaps heavily")
_CLUSTERS_ACROSS_A_PHONE = 3
# Should text ever be taken for markup, a browser still runs nothing and fetches nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _tag(name: str, *children: Element | str, kind: str = "", **attributes: str) -> Element:
    """`kind` is the element's class."""
    element = Element(name, attributes | ({"class": kind} if kind else {}))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def title_of(content: Content) -> str:
    if content.title is not None:
        return content.title
    return f"{counted(len(content.clusters), 'cluster')} of {counted(content.height, 'row')}"


def as_fragment(content: Content) -> str:
    return tostring(_tag("div", _style(), _body(content)), "unicode", method="html")


def as_document(content: Content) -> str:
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        _tag("title", title_of(content)),
        _style(),
    )
    page = _tag("html", head, _tag("body", _body(content), style="margin: 0"), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n"


def _style() -> Element:
    sheet = files("pdcluster.results.reports") / "style.css"  # the package may be in a zip file
    return _tag("style", sheet.read_text(encoding="utf-8"))


def _body(content: Content) -> Element:
    return _tag(
        "div",
        _tag("h1", title_of(content)),
        *_summary(content),
        *_comparison(content),
        *_scatter(content),
        _tag("h2", "Each cluster"),
        *(_card(cluster, content.is_weighted) for cluster in content.clusters),
        *_quality(content),
        _tag("h2", "How it was made"),
        _tag("dl", *_definitions(content.set_up)),
        # The last two keep a notebook from typesetting what stands between two dollar signs.
        kind="pdcluster-report tex2jax_ignore mathjax_ignore",
    )


def _band(width: float) -> int:
    return sum(width <= least for least in _BANDS)


def _name(cluster: Cluster) -> Element:
    dot = _tag("span", kind="dot", style=f"background: {cluster.color}")
    return _tag("strong", dot, cluster.name)


def _size(cluster: Cluster, is_weighted: bool) -> Element:
    share = percent(cluster.share) + (" by weight" if is_weighted else "")
    return _tag("span", f"{counted(cluster.size, 'row')}, {share}", kind="aside")


def _asides(texts: list[str]) -> list[Element]:
    return [_tag("p", text, kind="aside") for text in texts]


def _summary(content: Content) -> Iterator[Element]:
    clusters = content.clusters
    count, labelled = len(clusters), sum(cluster.size for cluster in clusters)
    lead = []
    if labelled < content.height:
        lead.append(f"{labelled:,} of the {content.height:,} rows are in a cluster.")
    elif content.title is not None:
        lead.append(f"There are {counted(labelled, 'row')} in {counted(count, 'cluster')}.")
    if content.quality is not None:
        lead.append(_VERDICTS[_band(content.quality.width)])
    yield _tag("p", " ".join(lead), kind="lead")
    largest = max(cluster.share for cluster in clusters)
    lines = []
    for cluster in clusters:
        bar_style = f"width: {cluster.share / largest:.1%}; background: {cluster.color}"
        size = _tag(
            "div",
            _tag("p", _name(cluster), _size(cluster, content.is_weighted)),
            _tag("div", kind="bar", style=bar_style),
            kind="size",
        )
        lines.append(_tag("div", size, _finding("p", cluster.findings[0])))
    yield _tag("div", *lines, kind="glance")
    yield from _asides(content.notes)


def _table(grid: Grid, kind: str = "") -> Element:
    corner = [] if grid.names is None else [_tag("td")]
    headings = [_tag("th", heading, scope="col") for heading in grid.headings]
    lines = []
    for number, cells in enumerate(grid.rows):
        line = _tag("tr")
        if grid.names is not None:
            line.append(_tag("th", grid.names[number], scope="row"))
        for text, background, ink in cells:
            colors = {"style": f"background: {background}; color: {ink}"} if background else {}
            line.append(_tag("td", text, **colors))
        lines.append(line)
    table = _tag("table", _tag("thead", _tag("tr", *corner, *headings)), _tag("tbody", *lines))
    return _tag("div", table, kind=f"scrolls {kind}".strip())


def _comparison(content: Content) -> Iterator[Element]:
    yield _tag("h2", "Side by side")
    yield _table(content.comparison, "comparison")
    if len(content.clusters) > _CLUSTERS_ACROSS_A_PHONE:
        yield _tag("p", "Scroll the table sideways for more.", kind="aside on-phones")
    key = "Numbers are averages. Red is above the overall value and blue below it."
    yield from _asides([" ".join([key, *content.comparison_notes])])


def _scatter(content: Content) -> Iterator[Element]:
    yield _tag("h2", "The rows as a picture")
    source = f"data:image/png;base64,{base64.b64encode(content.scatter).decode()}"
    picture = _tag("img", src=source, alt="A scatter plot of the rows, coloured by cluster")
    yield picture
    caption = ["Rows that are alike lie close together."]
    if content.has_grey_rows:
        caption.append("Grey rows are in no cluster.")
    if content.is_projected:
        caption.append(
            "Each axis blends several columns, and a flat picture cannot show them all, so "
            "clusters may seem to overlap more than they do."
        )
    yield from _asides([" ".join(caption)])


def _finding(name: str, finding: Finding) -> Element:
    rest = finding.sentence.removeprefix(finding.column)
    return _tag(name, _tag("b", finding.column), rest)


def _card(cluster: Cluster, is_weighted: bool) -> Element:
    rule = [_tag("code", "\n".join(cluster.rule))] if cluster.rule else []
    card = _tag(
        "div",
        _tag("h3", cluster.name, " ", _size(cluster, is_weighted)),
        _tag("h4", "What sets it apart"),
        _tag("ul", *(_finding("li", finding) for finding in cluster.findings)),
        _tag("h4", "Rule of thumb"),
        *rule,
        _tag("p", cluster.verdict_on_rule),
        kind="card",
        style=f"border-left-color: {cluster.color}",
    )
    if cluster.typical is not None:
        card.extend([_tag("h4", "Typical rows"), _table(cluster.typical, "typical")])
    return card


def _quality(content: Content) -> Iterator[Element]:
    if content.quality is None:
        return
    yield _tag("h2", "How distinct are they?")
    yield _tag("p", _quality_in_words(content.quality))
    lines = [
        _tag("li", _name(cluster), ": ", _separation_in_words(cluster.separation))
        for cluster in content.clusters
    ]
    yield _tag("ul", *lines, kind="by-cluster")


def _quality_in_words(quality: Quality) -> str:
    sample = "" if quality.sampled is None else f" on a sample of {quality.sampled:,} rows"
    text = (
        f"The silhouette score is {quality.width:.2f}{sample}. It is near 1 if rows lie much "
        "closer to their own cluster than to the next, and near 0 if they lie between clusters."
    )
    if quality.r2 is not None:
        text += f" The clusters account for {percent(quality.r2)} of the variation between rows."
    return text


def _separation_in_words(separation: Separation | None) -> str:
    if separation is None:
        return "A single row, which has no score."
    width, misplaced, neighbor = separation
    text = f"{_SEPARATIONS[_band(width)]} ({width:.2f}). It borders mostly on {neighbor}."
    if misplaced:
        share = percent(misplaced)
        text += f" {share[0].upper()}{share[1:]} of its rows lie closer to another cluster."
    return text


def _definitions(facts: dict[str, str]) -> Iterator[Element]:
    for name, value in facts.items():
        yield _tag("dt", name)
        yield _tag("dd", value)
