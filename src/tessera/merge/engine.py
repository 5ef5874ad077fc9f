"""`merge_file`. Most commands merge nothing, so the machinery is imported by the first merge that needs it."""

from collections.abc import Sequence

from tessera.merge.lines import pick
from tessera.merge.result import Favor, MergeResult, Region
from tessera.merge.text import is_binary


def merge_file(
    path: str,
    base: bytes,
    left: bytes,
    right: bytes,
    *,
    structural: bool = True,
    favor: Favor | None = None,
    labels: Sequence[str] = ("left", "base", "right"),
    marker_size: int = 7,
    diff3: bool = False,
) -> MergeResult:
    """Merge the changes from `base` to `left` and to `right`. `path` only chooses the language.

    When the result is not clean, its content has conflict markers; with `favor` it has that side's lines instead.
    """
    if (content := pick(base, left, right)) is not None:
        return MergeResult(content, True)
    if any(map(is_binary, (base, left, right))):
        return MergeResult(right if favor == "right" else left, False, (Region(1, 1, "binary file"),))
    from tessera.merge.stages import merge_texts

    return merge_texts(path, [base, left, right], structural, favor, (labels, marker_size, diff3))
