"""The tree of sensitivity ratings: editing, merging, grouping, validation and proxy values."""

from .tree import Node

__all__ = ["Node"]
