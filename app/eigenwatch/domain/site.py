"""How a site names a monitor's tags, and sorts its monitors."""

from eigenwatch.domain.columns import Names

TAG = "{tag}"
LABEL_NAME = "[A-Za-z][A-Za-z0-9_]{0,62}"  # which Prometheus takes as it is

Labels = tuple[tuple[str, str], ...]  # names and values, all of which a monitor must have
SiteTags = str | dict[str, str]  # a pattern around TAG, or the site's name for each of the monitor's tags


def site_names(site_tags: SiteTags, tags: Names) -> dict[str, str]:
    """By tag, for those of the `tags` that come through the site feed."""
    if isinstance(site_tags, str):
        return {tag: site_tags.replace(TAG, tag) for tag in tags}
    return {tag: site_tags[tag] for tag in tags if tag in site_tags}
