use crate::error::{Result, check};
use crate::sys;
use std::time::{Duration, Instant};

pub(crate) fn nanos(duration: Duration) -> sys::fern_nanos {
    duration.as_nanos().try_into().unwrap_or(sys::FERN_FOREVER)
}

/// Reads the clock of sleeps and timeouts, which is virtual in a [`replay`](crate::replay).
///
/// ```
/// let began = fern_task::now();
/// assert!(fern_task::now() >= began);
/// ```
pub fn now() -> Duration {
    Duration::from_nanos(sys::fern_now() as u64)
}

/// Waits while every other task that is ready on this thread has a turn.
///
/// ```
/// let task = fern_task::spawn_local(|| ());
/// fern_task::yield_now().unwrap();
/// assert!(!task.is_alive());
/// ```
#[inline]
pub fn yield_now() -> Result<()> {
    check(sys::fern_yield())
}

/// Waits for at least this long.
///
/// ```
/// fern_task::sleep(std::time::Duration::from_millis(1)).unwrap();
/// ```
pub fn sleep(duration: Duration) -> Result<()> {
    check(sys::fern_sleep(nanos(duration)))
}

/// The error that a wait would give now, if any. For long computations.
///
/// ```
/// let outcome = fern_task::timeout(std::time::Duration::ZERO, fern_task::interrupted);
/// assert_eq!(outcome, Err(fern_task::Error::TimedOut));
/// ```
pub fn interrupted() -> Result<()> {
    check(sys::fern_interrupted())
}

/// Runs `f`, whose waits give [`TimedOut`](crate::Error::TimedOut) once `duration` has passed.
/// Timeouts nest, and an inner one can only shorten an outer one. What `f` returns is never lost.
///
/// ```
/// let (_sender, silent) = fern_task::channel::<u8>();
/// let outcome = fern_task::timeout(std::time::Duration::from_millis(1), || silent.recv());
/// assert_eq!(outcome, Err(fern_task::Error::TimedOut));
/// ```
#[track_caller]
pub fn timeout<T>(duration: Duration, f: impl FnOnce() -> T) -> T {
    within(sys::fern_timeout_push(nanos(duration)), sys::fern_deadline_pop, f)
}

/// A [`timeout`] that ends at a point in time.
///
/// ```
/// assert!(fern_task::deadline(std::time::Instant::now(), fern_task::yield_now).is_err());
/// ```
#[track_caller]
pub fn deadline<T>(when: Instant, f: impl FnOnce() -> T) -> T {
    timeout(when.saturating_duration_since(Instant::now()), f)
}

/// Runs `f` hidden from the caller's cancellation and deadlines, so that clean-up can wait.
///
/// ```
/// let task = fern_task::spawn(|| fern_task::shield(fern_task::yield_now));
/// task.cancel();
/// assert_eq!(task.join().unwrap(), Ok(()));
/// ```
#[track_caller]
pub fn shield<T>(f: impl FnOnce() -> T) -> T {
    within(sys::fern_shield_push(), sys::fern_shield_pop, f)
}

#[track_caller]
fn within<T>(pushed: sys::fern_status, pop: extern "C" fn() -> sys::fern_status, f: impl FnOnce() -> T) -> T {
    struct Frame(extern "C" fn() -> sys::fern_status);
    impl Drop for Frame {
        fn drop(&mut self) {
            self.0();
        }
    }
    if let Err(error) = check(pushed) {
        panic!("cannot nest another timeout or shield: {error}");
    }
    let _frame = Frame(pop);
    f()
}
