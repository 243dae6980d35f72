//! Seeded runs on a virtual clock, for tests. Each thread has its own, so tests can run side by side.
//!
//! ```
//! use std::time::Duration;
//!
//! for seed in 0..100 {
//!     fern_task::replay::run(seed, || {
//!         let hourly = fern_task::spawn(|| fern_task::sleep(Duration::from_secs(3600)));
//!         assert_eq!(hourly.join().unwrap(), Ok(()));
//!     });
//! }
//! ```

use crate::error::{Result, check};
use crate::sys;
use std::os::fd::{AsFd, AsRawFd, RawFd};

/// Runs `f` and the tasks that it spawns on this thread, in an order that `seed` decides, and with a
/// clock that jumps whenever they all wait. Tasks that are left are then cancelled and run to their
/// end. If `f` panics, the seed is printed.
///
/// # Panics
///
/// In a task, a scope, a timeout or a shield, or if this thread has tasks.
#[track_caller]
pub fn run<T>(seed: u64, f: impl FnOnce() -> T) -> T {
    struct Replay(u64);
    impl Drop for Replay {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("fern: that was a replay with seed {}", self.0);
            }
            sys::fern_replay_end();
        }
    }
    if let Err(error) = check(sys::fern_replay_begin(seed)) {
        panic!("a replay needs a plain thread with no task, scope, timeout or shield: {error}");
    }
    let _replay = Replay(seed);
    f()
}

/// The seed of this thread's replay, from [`run`] or from `FERN_SEED`.
///
/// ```
/// assert_eq!(fern_task::replay::run(7, fern_task::replay::seed), Some(7));
/// ```
pub fn seed() -> Option<u64> {
    let mut seed = 0;
    // SAFETY: the call only writes a u64 there.
    unsafe { sys::fern_replay_seed(&mut seed) }.then_some(seed)
}

/// While `f` runs, the clock may jump although tasks wait for `source`: its peer is in the same replay.
///
/// ```
/// let (near, _far) = std::os::unix::net::UnixStream::pair().unwrap();
/// assert_eq!(fern_task::replay::ignoring(&near, || 1), Ok(1));
/// ```
pub fn ignoring<T>(source: &impl AsFd, f: impl FnOnce() -> T) -> Result<T> {
    struct Ignored(RawFd);
    impl Drop for Ignored {
        fn drop(&mut self) {
            sys::fern_replay_ignore_fd(self.0, false);
        }
    }
    let fd = source.as_fd().as_raw_fd();
    check(sys::fern_replay_ignore_fd(fd, true))?;
    let _ignored = Ignored(fd);
    Ok(f())
}
