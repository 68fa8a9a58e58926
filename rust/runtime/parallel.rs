//! Threads and interruption.
//!
//! Work is cut into items that do not depend on the thread count, and results come back in item
//! order, so every sum is the same to the bit on any number of threads.
//!
//! The caller works too, and the helpers stay awake between jobs. Under rayon's own `install` the
//! caller sleeps, which makes `direct_lingam` on 1,000 x 20 take 22% longer, and Ctrl-C goes unseen.

use super::{Error, Result};
use arc_swap::ArcSwapOption;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// Below this many nanoseconds of work, waking a thread costs more than it saves.
const WORTH_THREADS: usize = 60_000;
/// A thread claims about this many nanoseconds of items at a time.
const GRAIN: usize = 10_000;
/// An item of this many nanoseconds can keep all threads busy by itself.
const SPLITS_ITSELF: usize = 500_000;
/// A thread stays awake this long for more work, since going to sleep and waking take as long.
const LINGER: Duration = Duration::from_micros(150);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Returns true when the user wants to stop. Pool threads never call it.
pub static INTERRUPT_CHECK: OnceLock<fn() -> bool> = OnceLock::new();
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The stop flag of the threaded `map` that this thread is working for.
    static STOP: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
    static AWAKE_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
    static LAST_POLL: Cell<Instant> = Cell::new(Instant::now());
}

pub fn set_threads(count: usize) {
    THREADS.store(count, Relaxed);
}

pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        let from = |name| std::env::var(name).ok()?.parse().ok().filter(|&count: &usize| count > 0);
        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        set_threads(from("RAYON_NUM_THREADS").or(from("OMP_NUM_THREADS")).unwrap_or_else(processors));
    }
    THREADS.load(Relaxed)
}

/// The threads that work beside the caller, or `None` if the system refuses to start them.
fn helpers(count: usize) -> Option<Arc<(u32, ThreadPool)>> {
    // No lock, since a fork while another thread held it would leave the child waiting for ever.
    static POOL: ArcSwapOption<(u32, ThreadPool)> = ArcSwapOption::const_empty();
    match POOL.load_full() {
        // A forked child inherits the pool without its threads, so it can neither use nor drop it.
        Some(pool) if pool.0 != std::process::id() => std::mem::forget(pool),
        Some(pool) if pool.1.current_num_threads() == count => return Some(pool),
        _ => {}
    }
    let pool = Arc::new((std::process::id(), ThreadPoolBuilder::new().num_threads(count).build().ok()?));
    POOL.store(Some(pool.clone()));
    Some(pool)
}

/// Fails once the user has asked to stop, or another thread's item has failed.
pub fn poll() -> Result<()> {
    let mut stop = STOP.with_borrow(|stop| stop.as_ref().is_some_and(|stop| stop.load(Relaxed)));
    if !stop && rayon::current_thread_index().is_none() && LAST_POLL.get().elapsed() > POLL_INTERVAL {
        stop = INTERRUPT_CHECK.get().is_some_and(|check| check());
        LAST_POLL.set(Instant::now());
    }
    if stop { Err(Error::Interrupted) } else { Ok(()) }
}

/// `item(0..count)` in order, where one item takes roughly `nanos` nanoseconds.
/// A `map` inside a threaded `map` stays on its thread.
pub fn map<T: Send>(count: usize, nanos: usize, item: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let grain = (GRAIN / nanos.max(1)).max(1);
    let run = |start: usize| -> Result<Vec<T>> {
        if start > 0 {
            poll()?;
        }
        (start..count.min(start + grain)).map(&item).collect()
    };
    let threaded = count > 1
        && count.saturating_mul(nanos) >= WORTH_THREADS
        && threads() > 1
        && (count >= threads() || nanos < SPLITS_ITSELF)
        && STOP.with_borrow(Option::is_none);
    let mut grains = match threaded.then(|| helpers(threads() - 1)).flatten() {
        Some(pool) => share(&pool.1, count.div_ceil(grain), |index| run(index * grain))?,
        None if count <= grain => return run(0),
        None => (0..count).step_by(grain).map(run).collect::<Result<_>>()?,
    };
    let mut results = Vec::with_capacity(count);
    grains.iter_mut().for_each(|grain| results.append(grain));
    Ok(results)
}

/// Runs the tasks on the pool and on the calling thread, which alone can see an interrupt.
fn share<T: Send>(
    pool: &ThreadPool,
    count: usize,
    task: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, stop) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let failure = OnceLock::new();
    let fail = |error| {
        let _ = failure.set(error);
        stop.store(true, Relaxed);
    };
    let work = || {
        STOP.set(Some(stop.clone()));
        let _leave = scopeguard::guard((), |()| STOP.set(None));
        std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < count)
            .map_while(|index| Some((index, task(index).map_err(fail).ok()?)))
            .collect::<Vec<(usize, T)>>()
    };
    let mut done = pool.in_place_scope(|scope| {
        let (sender, receiver) = channel();
        for sender in vec![sender; pool.current_num_threads().min(count.max(2) - 1)] {
            scope.spawn(move |_| {
                drop(sender.send(work()));
                rayon::spawn(linger);
            });
        }
        let (mut done, finished) = (work(), Instant::now());
        loop {
            let patience = if finished.elapsed() < LINGER { Duration::ZERO } else { POLL_INTERVAL };
            match receiver.recv_timeout(patience) {
                Ok(more) => done.extend(more),
                Err(RecvTimeoutError::Timeout) => poll().unwrap_or_else(fail),
                Err(RecvTimeoutError::Disconnected) => return done,
            }
        }
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    failure.into_inner().map_or_else(|| Ok(done.into_iter().map(|(_, result)| result).collect()), Err)
}

/// Keeps a pool thread looking for work. A call from within that work only extends the time.
fn linger() {
    if AWAKE_UNTIL.replace(Some(Instant::now() + LINGER)).is_none() {
        while AWAKE_UNTIL.get().is_some_and(|until| Instant::now() < until) {
            rayon::yield_now();
            std::thread::yield_now();
        }
        AWAKE_UNTIL.set(None);
    }
}

/// `map` over items that each belong to one thread.
pub fn map_mut<I: Send, T: Send>(
    items: impl Iterator<Item = I>,
    nanos: usize,
    work: impl Fn(usize, I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let items = Vec::from_iter(items.map(|item| Mutex::new(Some(item))));
    let take = |index: usize| items[index].lock().ok().and_then(|mut item| item.take());
    map(items.len(), nanos, |index| work(index, take(index).expect("each item is taken once")))
}

/// `map` over at most 64 ranges that cover `0..rows`, at roughly `nanos` nanoseconds a row.
pub fn map_rows<T: Send>(
    rows: usize,
    nanos: usize,
    item: impl Fn(Range<usize>) -> T + Sync,
) -> Result<Vec<T>> {
    let count = (rows / 16_384).clamp(1, 64);
    let length = rows.div_ceil(count);
    map(count, length * nanos, |index| Ok(item(index * length..rows.min((index + 1) * length))))
}

/// `map` over two items.
pub fn both<T: Send>(nanos: usize, item: impl Fn(usize) -> Result<T> + Sync) -> Result<[T; 2]> {
    // Two long items of unequal length would leave threads idle, so those split themselves.
    if 2 * nanos < WORTH_THREADS || nanos >= SPLITS_ITSELF {
        return Ok([item(0)?, item(1)?]);
    }
    Ok(map(2, nanos, item)?.try_into().unwrap_or_else(|_| unreachable!("two items give two results")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_the_first_failure_is_reported() {
        set_threads(3);
        let nested = map(100, GRAIN, |i| map(50, GRAIN, |j| Ok(i * 50 + j))).unwrap();
        assert_eq!(nested.concat(), (0..5000).collect::<Vec<_>>());
        let failed = map(1000, GRAIN, |i| if i == 700 { Err(Error::NonFinite) } else { Ok(i) });
        assert_eq!(failed, Err(Error::NonFinite));
    }
}
