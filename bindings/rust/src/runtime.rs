//! The pool of carrier threads. It needs no set-up.
//!
//! ```
//! println!("{} carriers", fern_task::runtime::carriers().unwrap());
//! ```

use crate::error::{Result, check, check_value};
use crate::sys;
use crate::time::nanos;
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
