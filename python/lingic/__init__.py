"""Independence tests for linear non-Gaussian data."""

from lingic import _core, simulate
from lingic._correlation_tests import combined_test, fisher_z
from lingic._kernel_tests import dependence, hsic, residual_test, test
from lingic._pairwise import PairwiseResult, pairwise
from lingic._results import Dependence, IndependenceResult
from lingic._scit import scit
from lingic._threads import get_num_threads, set_num_threads
