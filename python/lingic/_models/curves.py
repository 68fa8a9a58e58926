"""A table's nodes as equations with curves see them."""

from collections.abc import Collection

from lingic import _core
from lingic._models.linear import Linear
from lingic._models.mechanisms import edge_penalty


def curves_of(linear: Linear, mechanisms: _core.Mechanisms, causeless: Collection[int] = ()) -> _core.Curves:
    table, size = linear.sample.table, linear.sample.size
    given = table.columns[size:]
    if linear.given is not None:
        given += linear.given.regressors(given)
    categories = table.categories[size:].nonzero()[0].tolist()
    cells, units = table.columns[:size], linear.spreads[:size].tolist()
    return _core.Curves(mechanisms, cells, units, given, categories, list(causeless), edge_penalty(linear))
