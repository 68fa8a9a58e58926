"""Threads, instruction sets, signals, forks and memory."""

import json
import sys
import threading
from contextlib import suppress

import lingic
import pytest
from lingic import _core
from pytest import approx

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

KILOBYTES = """
def kilobytes(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0])
"""
EVERY_KERNEL = """
x, y, z = np.random.default_rng(0).standard_t(3, (3, 70_001))
few = np.column_stack([x, y, z])[:901]
results = [
    lingic.test(x, y), lingic.test(x, y, z), lingic.hsic(x, y), lingic.residual_test(x, y),
    lingic.test(few[:, :2], few[:, 2]), lingic.test(*few.T[:2], null="asymptotic"),
    lingic.test(*few.T[:2], null="permutation", n_resamples=200), lingic.scit(*few.T),
    lingic.dependence(x, y).confidence_interval(), lingic.pairwise(few).pvalue[0, 1:],
]
values = [float(value) for result in results for value in result]
"""


def every_kernel():
    scope = {}
    exec("import lingic, numpy as np" + EVERY_KERNEL, scope)
    return scope["values"]


def test_any_thread_count_gives_the_same_bits(on_threads):
    first, *others = on_threads(every_kernel)
    assert all(other == first for other in others)


@pytest.mark.parametrize("level", _core.SIMD_LEVELS)
def test_every_instruction_set_agrees(level, run_python):
    code = EVERY_KERNEL + "print(lingic._core.SIMD_LEVEL, values)"
    chosen, values = run_python(code, LINGIC_SIMD=level).split(maxsplit=1)
    assert chosen == level
    assert json.loads(values) == approx(every_kernel(), rel=1e-8)


def test_thread_count_sources(run_python):
    code = "print(lingic.get_num_threads()); lingic.set_num_threads(7); print(lingic.get_num_threads())"
    assert run_python(code, RAYON_NUM_THREADS="3", OMP_NUM_THREADS="5").split() == ["3", "7"]
    assert run_python(code, RAYON_NUM_THREADS="", OMP_NUM_THREADS="5").split() == ["5", "7"]
    with pytest.raises(ValueError, match="whole number"):
        lingic.set_num_threads(0)


def test_concurrent_calls(rng):
    x, y = rng.laplace(size=(2, 200_000))
    results = []
    threads = [threading.Thread(target=lambda: results.append(lingic.test(x, y))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [lingic.test(x, y)] * 4


@posix_only
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize(
    "call", ["test(x, y, null='permutation', n_resamples=10**6)", "scit(x, y, n_resamples=10**6)"]
)
def test_interrupt_stops_a_call_of_many_minutes(call, threads, run_python):
    # The timer is a Python thread, so it can fire only if the GIL is released.
    code = f"""
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
x, y = np.random.default_rng(0).laplace(size=(2, 300_000))
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    lingic.{call}
except KeyboardInterrupt:
    print("stopped", lingic.test(x, y).n)
"""
    assert run_python(code, RAYON_NUM_THREADS=threads) == "stopped 300000"


@posix_only
def test_interrupt_stops_a_search_among_categories(run_python):
    code = """
import os, signal, threading, pandas
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
shared, *own = rng.integers(100, size=(9, 40_000))
codes = np.where(rng.random((8, 40_000)) < 0.7, shared, own)
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    while True:
        lingic.direct_lingam({node: pandas.Categorical(own) for node, own in enumerate(codes)})
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(code) == "stopped"


@posix_only
def test_forked_child(run_python):
    code = """
import multiprocessing
x, y = np.random.default_rng(0).laplace(size=(2, 200_000))
before = lingic.test(x, y)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(lingic.test, (x, y)) == before == lingic.test(x, y))
"""
    assert run_python(code, RAYON_NUM_THREADS="2") == "True"


@linux_only
@pytest.mark.parametrize(("column", "copied"), [("data[:, 0]", False), ("single", True)])
def test_no_copy_of_long_columns(column, copied, run_python):
    code = f"""
data = np.random.default_rng(0).standard_t(3, (4_000_000, 2))
single = data[:, 0].astype(np.float32)
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
lingic.test({column}, data[:, 1])
print(kilobytes("VmHWM") - before)
"""
    assert (int(run_python(KILOBYTES + code)) > 16_000) == copied


@linux_only
@pytest.mark.parametrize(
    "call", ["dependence(x, y)", "hsic(x, y)", "test(x, y, x)", "scit(x, y)", "residual_test(x, y)"]
)
def test_too_little_memory_is_a_memory_error(call, run_python):
    code = f"""
import resource
x, y = np.random.default_rng(0).uniform(size=(2, 10_000_000))
lingic.test(x, y)
resource.setrlimit(resource.RLIMIT_AS, ((kilobytes("VmSize") + 40_000) * 1024, -1))
try:
    lingic.{call}
except MemoryError:
    print("refused")
"""
    assert run_python(KILOBYTES + code) == "refused"


@posix_only
def test_fork_while_another_thread_starts_the_pool(run_python):
    code = """
import itertools, os, signal, threading
x, y = np.random.default_rng(0).laplace(size=(2, 40_000))
def churn():
    for count in itertools.cycle([8, 9]):
        lingic.set_num_threads(count)
        lingic.test(x, y)
threading.Thread(target=churn, daemon=True).start()
for _ in range(40):
    if not (child := os.fork()):
        signal.alarm(10)
        lingic.test(x, y)
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        break
else:
    print("all ran", flush=True)
os._exit(0)
"""
    assert run_python(code) == "all ran"


def test_an_array_that_changes_during_the_call(rng):
    (x, y), done = rng.uniform(size=(2, 300_000)), threading.Event()

    def scribble():
        while not done.wait(1e-5):
            x[-1] = 1e9 - x[-1]

    threading.Thread(target=scribble).start()
    try:
        for _ in range(300):
            with suppress(RuntimeError):
                assert 0 < lingic.test(x, y).pvalue <= 1
    finally:
        done.set()


def test_import_stays_light(run_python):
    heavy = {"scipy.stats", "narwhals", "joblib", "tqdm", "matplotlib", "pandas"}
    assert not heavy & set(run_python("import sys; print(*sys.modules)").split())
