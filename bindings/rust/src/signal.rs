//! Waiting for the process's signals, as a server does to stop gracefully.
//!
//! ```
//! use fern_task::signal::{SIGINT, SIGTERM, Signals};
//!
//! let signals = Signals::open(&[SIGINT, SIGTERM])?;
//! std::process::Command::new("sh").args(["-c", "kill -TERM $PPID"]).status()?;
//! assert_eq!(signals.wait()?, SIGTERM);
//! # Ok::<(), std::io::Error>(())
//! ```

use crate::error::{Result, check_value};
use crate::sys;

/// The terminal has gone, or a daemon is to reload.
pub const SIGHUP: i32 = 1;
/// Ctrl-C.
pub const SIGINT: i32 = 2;
/// A request to stop.
pub const SIGTERM: i32 = 15;

/// Catches signals while it lives. Several may catch one signal, and each gets it. Dropping the last
/// restores the signal's earlier handler.
#[derive(Debug)]
pub struct Signals(u64);

impl Signals {
    /// Starts to catch these signals. A fault, or one that cannot be caught, is an error.
    ///
    /// ```
    /// assert!(fern_task::signal::Signals::open(&[9]).is_err());
    /// ```
    pub fn open(signals: &[i32]) -> Result<Self> {
        // SAFETY: the numbers are as many as stated.
        check_value(unsafe { sys::fern_signals_open(signals.as_ptr(), signals.len()) } as i64).map(Self)
    }

    /// Waits for the next signal since [`open`](Self::open), and gives its number.
    ///
    /// ```
    /// use fern_task::signal::{SIGHUP, Signals};
    /// let signals = Signals::open(&[SIGHUP]).unwrap();
    /// let caught = fern_task::timeout(std::time::Duration::from_millis(1), || signals.wait());
    /// assert_eq!(caught, Err(fern_task::Error::TimedOut));
    /// ```
    pub fn wait(&self) -> Result<i32> {
        check_value(sys::fern_signals_wait(self.0).into()).map(|number| number as i32)
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        // SAFETY: the descriptor was never lent.
        unsafe { sys::fern_socket_close(self.0) };
    }
}
