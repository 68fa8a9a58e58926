"""An independence test and a causal graph, on simulated data."""

import lingic
import numpy as np

u, v = np.random.default_rng(1).uniform(-1, 1, (2, 500))
print("u + v and u - v are uncorrelated, but dependent:")
print(" ", lingic.fisher_z(u + v, u - v))
print(" ", lingic.test(u + v, u - v))
print("u and v are independent:")
print(" ", lingic.test(u, v))

dag = lingic.simulate.random_dag(6, degree=2.5, rng=0)
data, truth = lingic.simulate.curved_model(dag, 1000, "half", "laplace", rng=0)
graph = lingic.discover(data)
print(f"\nFound from {len(data)} rows: {graph}")
print(f"\nAgainst the true graph:\n{lingic.compare(graph, truth)}")
