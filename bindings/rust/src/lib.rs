//! Blocking-style tasks, with no `async`. The API follows `std::thread`, `std::sync` and `std::net`.
//!
//! ```
//! let (numbers, received) = fern_task::channel();
//! let sum = fern_task::spawn(move || received.iter().sum::<u64>());
//! for n in 1..=100 {
//!     numbers.send(n).unwrap();
//! }
//! drop(numbers);
//! assert_eq!(sum.join().unwrap(), 5050);
//! ```
//!
//! # Waiting
//!
//! Any task or thread may call anything here. A call that *waits* parks only its caller, and gives
//! [`Error::Cancelled`] or [`Error::TimedOut`], having had no effect, once the caller is cancelled or
//! past its [`timeout`]. A call that *joins* never ends before the work that it waits for.
//!
//! # Tasks share their thread
//!
//! A task that has started never changes thread, so it may hold an `Rc` across a wait. It shares
//! that thread's thread-locals with other tasks:
//!
//! - Never hold a `std::sync` lock across a wait: use [`sync`]. Give calls that block to [`blocking`].
//! - While one task waits in a destructor during a panic, `std::thread::panicking` is true for all.
//! - Never wait inside a closure for which another crate has lent data to a thread-local, as
//!   `scoped-tls` does. Such crates assume that a thread's calls end in reverse order.

mod blocking;
mod error;
mod join;
mod naming;
mod outcome;
mod race;
mod scope;
mod spawn;
mod sys;
mod thread_exit;
mod time;
mod watch;

pub mod choice;
pub mod mpmc;
pub mod net;
pub mod replay;
pub mod runtime;
pub mod signal;
pub mod step;
pub mod sync;

pub use blocking::blocking;
pub use error::{Error, Result};
pub use join::{JoinError, JoinHandle, TaskHandle};
pub use mpmc::{channel, sync_channel};
pub use race::{race, race_ok};
pub use scope::{Scope, scope, scope_with_limit};
pub use spawn::{Builder, spawn, spawn_local};
pub use step::block_on;
pub use time::{deadline, interrupted, now, shield, sleep, timeout, yield_now};

#[cfg(doctest)]
mod rejected;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
