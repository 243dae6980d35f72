use super::{Lazy, MutexGuard};
use crate::error::{Result, check};
use crate::sys;
use std::sync::atomic::Ordering;

/// Lets tasks wait for a change to what a [`Mutex`](super::Mutex) guards.
///
/// ```
/// use fern_task::sync::{Condvar, Mutex};
/// let (ready, changed) = (Mutex::new(false), Condvar::new());
/// fern_task::scope(|s| {
///     s.spawn(|| {
///         *ready.lock().unwrap() = true;
///         changed.notify_one();
///     });
///     assert!(*changed.wait_while(ready.lock().unwrap(), |ready| !*ready).unwrap());
/// });
/// ```
#[derive(Debug)]
pub struct Condvar(Lazy);

impl Condvar {
    /// One with no waiters.
    ///
    /// ```
    /// static CHANGED: fern_task::sync::Condvar = fern_task::sync::Condvar::new();
    /// CHANGED.notify_all();
    /// ```
    pub const fn new() -> Self {
        Self(Lazy::new(sys::fern_condition_free))
    }

    /// Unlocks, waits for a notification, and locks again. After an error the mutex is unlocked.
    ///
    /// ```
    /// let (value, changed) = (fern_task::sync::Mutex::new(0), fern_task::sync::Condvar::new());
    /// let guard = value.lock().unwrap();
    /// assert!(fern_task::timeout(std::time::Duration::ZERO, || changed.wait(guard)).is_err());
    /// ```
    pub fn wait<'a, T: ?Sized>(&self, guard: MutexGuard<'a, T>) -> Result<MutexGuard<'a, T>> {
        let (id, mutex) = (self.id(), guard.mutex);
        std::mem::forget(guard);
        mutex.guarded.store(false, Ordering::Release);
        if let Err(error) = check(sys::fern_condition_wait(id, mutex.id())) {
            sys::fern_mutex_unlock(mutex.id());
            return Err(error);
        }
        // SAFETY: the wait returns with the lock taken again.
        unsafe { mutex.guard() }
    }

    /// Waits for as long as `condition` holds.
    ///
    /// ```
    /// let (count, changed) = (fern_task::sync::Mutex::new(1), fern_task::sync::Condvar::new());
    /// assert_eq!(*changed.wait_while(count.lock().unwrap(), |count| *count == 0).unwrap(), 1);
    /// ```
    pub fn wait_while<'a, T: ?Sized>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> Result<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// Wakes the oldest waiter, if there is one.
    ///
    /// ```
    /// fern_task::sync::Condvar::new().notify_one();
    /// ```
    pub fn notify_one(&self) {
        sys::fern_condition_signal(self.id());
    }

    /// Wakes every waiter.
    ///
    /// ```
    /// fern_task::sync::Condvar::new().notify_all();
    /// ```
    pub fn notify_all(&self) {
        sys::fern_condition_broadcast(self.id());
    }

    fn id(&self) -> u64 {
        self.0.id(|| sys::fern_condition_new())
    }
}
