"""Recent results, kept because one version of a file is merged with many others."""

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_LARGEST = 256 << 10
_clearers: list[Callable[[], None]] = []


def remembered(count: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Like `lru_cache`, but not for calls with a large text."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        cached = lru_cache(count)(function)
        _clearers.append(cached.cache_clear)

        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            is_large = any(isinstance(each, bytes) and len(each) > _LARGEST for each in args)
            return function(*args, **kwargs) if is_large else cached(*args, **kwargs)  # type: ignore[arg-type]

        return call

    return decorate


def clear_cache() -> None:
    for clear in _clearers:
        clear()
