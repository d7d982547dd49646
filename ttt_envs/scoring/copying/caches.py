"""Copying a function that has `functools.cache` or `lru_cache`.

A cache is state like any other: it may hold results from when a global had another value. A copy keeps its results in a
plain dict, where they can be copied again in the middle of a game, and where a change is noticed.
"""

import gc
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any

CACHED_FUNCTION = type(cache(len))
_CacheInfo = type(cache(len).cache_info())


def reduce_cached_function(cached: Any) -> tuple[Any, ...]:
    """A recipe in the form of `__reduce__`. The contents follow, since they may refer to the cached function."""
    settings = cached.cache_parameters()
    contents = cached.__wrapped__, _results_in(cached), {k: v for k, v in vars(cached).items() if k[:2] != "__"}
    return _new_cached_function, (settings["maxsize"], settings["typed"]), contents, None, None, _fill


def _results_in(cached: Any) -> dict[Any, Any]:
    """The results that a cache holds, by key. Python offers them only to its garbage collector."""
    held = gc.get_referents(cached)
    table: dict[Any, Any] = next(
        (each for each in reversed(held) if type(each) is dict and each is not vars(cached)), {}
    )
    if cached.cache_parameters()["maxsize"] is None:
        return dict(table)
    # A bounded cache lists its own type, and then a key, a result and a type for each entry, the oldest first.
    end = 1 + 3 * len(table)
    results = dict(zip(held[1:end:3], held[2:end:3], strict=True))
    if results.keys() != table.keys():
        raise NotImplementedError("this Python lays out a bounded cache in another way")
    return results


def _new_cached_function(maxsize: int | None, typed: bool) -> Callable[..., Any]:
    results: dict[Any, Any] = {}
    function: Any = None

    def cached(*arguments: Any, **keywords: Any) -> Any:
        key: Any = arguments
        if keywords or typed:
            key = arguments, tuple(keywords.items()), tuple(map(type, arguments))
        elif len(arguments) == 1 and type(arguments[0]) in (int, str):
            key = arguments[0]  # as in the original's keys
        try:
            result = results[key] if maxsize is None else results.pop(key)
        except KeyError:
            pass
        else:
            if maxsize is not None:
                results[key] = result  # it is now the newest
            return result
        result = results[key] = function(*arguments, **keywords)
        if maxsize is not None and len(results) > maxsize:
            del results[next(iter(results))]
        return result

    def fill(wrapped: Any, earlier_results: dict[Any, Any]) -> None:
        nonlocal function, results
        function, results = wrapped, earlier_results

    vars(cached).update(
        fill=fill, cache_clear=lambda: results.clear(), cache_info=lambda: _CacheInfo(0, 0, maxsize, len(results))
    )
    return cached


def _fill(cached: Any, contents: tuple[Any, dict[Any, Any], dict[str, Any]]) -> None:
    function, results, attributes = contents
    vars(cached).pop("fill")(function, results)
    update_wrapper(cached, function, assigned=("__module__", "__name__", "__qualname__"), updated=())
    vars(cached).update(attributes)
