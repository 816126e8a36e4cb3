"""Which tags best tell labelled classes apart.

selection = select_tags(values, tags, labels, criterion="j2", count=10)
"""

from .criteria import CRITERIA
from .search import Selection, select_tags

__all__ = ["CRITERIA", "Selection", "select_tags"]
