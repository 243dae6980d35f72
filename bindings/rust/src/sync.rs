//! Locks that park the task and not its thread, so they may be held across a wait. Waiters are
//! served oldest first. Nothing is poisoned by a panic.
//!
//! ```
//! static COUNT: fern_task::sync::Mutex<u32> = fern_task::sync::Mutex::new(0);
//! fern_task::spawn(|| *COUNT.lock().unwrap() += 1).join().unwrap();
//! assert_eq!(*COUNT.lock().unwrap(), 1);
//! ```

mod condvar;
mod event;
mod mutex;
mod semaphore;

pub use condvar::Condvar;
pub use event::Event;
pub use mutex::{Mutex, MutexGuard};
pub use semaphore::{Permit, Semaphore};

use crate::error::expect_handle;
use crate::sys;
use std::sync::OnceLock;

/// A library object that is made at first use, which lets `new` be `const`.
#[derive(Debug)]
struct Lazy {
    id: OnceLock<u64>,
    free: extern "C" fn(u64) -> sys::fern_status,
}

impl Lazy {
    const fn new(free: extern "C" fn(u64) -> sys::fern_status) -> Self {
        Self { id: OnceLock::new(), free }
    }

    #[inline]
    fn id(&self, make: impl FnOnce() -> u64) -> u64 {
        *self.id.get_or_init(|| expect_handle(make(), "a lock"))
    }
}

impl Drop for Lazy {
    fn drop(&mut self) {
        self.id.get().map(|&id| (self.free)(id));
    }
}

macro_rules! default_is_new {
    ($($name:ident),*) => {$(
        impl Default for $name {
            fn default() -> Self {
                Self::new()
            }
        }
    )*};
}
default_is_new!(Condvar, Event);
