"""Showing a verb's `**options` one by one in its signature and its help."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast, get_args, get_type_hints

from pdcluster.core.runtime import memory
from pdcluster.messages import did_you_mean

Function = TypeVar("Function", bound=Callable[..., Any])

_WIDTH = 100
_SECTIONS_AFTER_PARAMETERS = ("\n    Returns\n", "\n    Examples\n")


def with_options(function: Function) -> Function:
    """For a function that ends in `**options: Unpack[...]`, of a class in `prepare/options.py`.

    It also makes the function one call as far as `max_memory` goes.
    """
    signature = inspect.signature(function)
    *own, options = signature.parameters.values()
    (declaration,) = get_args(options.annotation)
    hints = get_type_hints(declaration, include_extras=True)
    declared = {name: get_args(hint) for name, hint in hints.items()}
    names = {parameter.name for parameter in own} | declared.keys()

    @wraps(function)
    @memory.accounted
    def verb(*given: Any, **named: Any) -> Any:
        for name, value in named.items():
            if name not in names:
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}."
                    + did_you_mean(name, names)
                )
            if name in declared and isinstance(value, Iterator):  # it may be read more than once
                named[name] = list(value)
        return function(*given, **named)

    shown = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, (hint, _) in declared.items()
    ]
    verb.__signature__ = signature.replace(parameters=[*own, *shown])  # type: ignore[attr-defined]
    if function.__doc__ is not None:
        texts = {name: text for name, (_, text) in declared.items()}
        verb.__doc__ = _documented(function.__doc__, texts)
    return cast(Function, verb)


def _documented(docstring: str, texts: dict[str, str]) -> str:
    # Python keeps a docstring's indentation up to 3.12, and strips it from 3.13 on.
    docstring = textwrap.indent(inspect.cleandoc(docstring), "    ").lstrip()
    paragraph = textwrap.TextWrapper(_WIDTH, initial_indent=" " * 8, subsequent_indent=" " * 8)
    entries = "".join(f"    {name}\n{paragraph.fill(text)}\n" for name, text in texts.items())
    end = next(docstring.index(each) for each in _SECTIONS_AFTER_PARAMETERS if each in docstring)
    return docstring[:end] + entries + docstring[end:]
