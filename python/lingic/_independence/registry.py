"""The table of tests, for everything that takes ``test=``."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from lingic._data.options import check_choice
from lingic._independence.base import Test
from lingic._independence.combined import Combined
from lingic._independence.custom import Custom
from lingic._independence.fisher import Fisher
from lingic._independence.kernel import Hsic, Lingic
from lingic._independence.scit import Scit

_ROWS: list[type[Test]] = [Lingic, Combined, Scit, Hsic, Fisher]
TESTS = {test.name: test for test in _ROWS}

#: A name in `TESTS`, or a function ``f(x, y, given)``.
TestChoice: TypeAlias = str | Callable[..., Any]


def find_test(choice: TestChoice) -> Test:
    """One of our functions, or a `functools.partial` of it, is known for what it is."""
    if not callable(choice):
        check_choice("test", choice, TESTS, " or a function f(x, y, given)")
        return TESTS[choice]()
    function, options = choice, {}
    if isinstance(choice, partial) and not choice.args:
        function, options = choice.func, choice.keywords
    for kind in TESTS.values():
        defaults = kind.function.__kwdefaults__ or {}
        if function is kind.function and options.keys() <= defaults.keys():
            test = kind(**{key: value for key, value in (defaults | options).items() if key != "nan_policy"})
            return test if test.is_repeatable else Custom(choice)
    return Custom(choice)
