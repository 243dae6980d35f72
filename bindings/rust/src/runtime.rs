//! The pool of carrier threads, which needs no set-up, and ways to look inside it.
//!
//! ```
//! println!("{} carriers", fern_task::runtime::carriers().unwrap());
//! ```

use crate::error::{Result, check, check_value};
use crate::sys;
use crate::time::nanos;
use std::ffi::{c_char, c_void};
use std::time::Duration;

/// Sets the number of carriers, in place of the `FERN_CARRIERS` variable; an error after the first
/// spawn. The default is one for each usable CPU. With 0, tasks run on the threads that wait for them.
///
/// ```standalone_crate
/// fern_task::runtime::set_carriers(2).unwrap();
/// assert_eq!(fern_task::runtime::carriers(), Ok(2));
/// ```
pub fn set_carriers(count: usize) -> Result<()> {
    check(sys::fern_set_carriers(count))
}

/// The number of carriers in force, or that the first spawn would start.
///
/// ```
/// assert!(fern_task::runtime::carriers().unwrap() <= 1024);
/// ```
pub fn carriers() -> Result<usize> {
    check_value(sys::fern_carriers()).map(|count| count as usize)
}

/// For a plain thread. Cancels every task, waits up to `timeout` for them to end, and stops the
/// library's threads. The library can be used again afterwards.
///
/// ```standalone_crate
/// let task = fern_task::spawn(|| fern_task::sleep(std::time::Duration::MAX));
/// fern_task::runtime::shutdown(std::time::Duration::MAX).unwrap();
/// assert!(!task.is_alive());
/// ```
pub fn shutdown(timeout: Duration) -> Result<()> {
    check(sys::fern_shutdown(nanos(timeout)))
}

/// What [`counters`] gives. The last three are totals.
///
/// ```
/// println!("{:?}", fern_task::runtime::counters().unwrap());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Spawned, and not yet ended.
    pub tasks: u64,
    /// Live objects of every kind.
    pub handles: u64,
    /// Stacks in use by tasks.
    pub stacks: u64,
    /// Stacks kept for reuse.
    pub idle_stacks: u64,
    /// Carriers and helper threads.
    pub threads: u64,
    /// Tasks ever spawned.
    pub spawns: u64,
    /// Tasks that one carrier took from another.
    pub steals: u64,
    /// Times that the OS was asked about descriptors.
    pub polls: u64,
}

/// A snapshot, exact when nothing else is running.
///
/// ```
/// fern_task::spawn(|| ()).join().unwrap();
/// assert!(fern_task::runtime::counters().unwrap().spawns >= 1);
/// ```
pub fn counters() -> Result<Counters> {
    let mut raw = sys::fern_counters { size: size_of::<sys::fern_counters>(), ..Default::default() };
    // SAFETY: the struct has the size that it states.
    check(unsafe { sys::fern_read_counters(&mut raw) })?;
    let sys::fern_counters { size: _, tasks, handles, stacks, idle_stacks, threads, spawns, steals, polls } = raw;
    Ok(Counters { tasks, handles, stacks, idle_stacks, threads, spawns, steals, polls })
}

/// Each thread, and the tree of scopes and tasks with what each waits for and its backtrace.
///
/// ```
/// let task = fern_task::spawn_local(|| ());
/// assert!(fern_task::runtime::dump().unwrap().contains("not started"));
/// task.join().unwrap();
/// ```
pub fn dump() -> Result<String> {
    unsafe extern "C" fn keep(kept: *mut c_void, text: *const c_char, size: usize) {
        // SAFETY: the context is the string below, and the text is `size` bytes.
        unsafe { *kept.cast() = String::from_utf8_lossy(std::slice::from_raw_parts(text.cast(), size)).into_owned() }
    }
    let mut text = String::new();
    // SAFETY: `keep` fits the context, and is called only before this returns.
    check(unsafe { sys::fern_dump_to(keep, (&raw mut text).cast()) })?;
    Ok(text)
}

/// Makes a signal write a [`dump`] to standard error, in place of any earlier one. 0 is none.
///
/// ```standalone_crate
/// const SIGQUIT: i32 = 3;
/// fern_task::runtime::dump_on_signal(SIGQUIT).unwrap();
/// ```
pub fn dump_on_signal(signal: i32) -> Result<()> {
    check(sys::fern_dump_on_signal(signal))
}
