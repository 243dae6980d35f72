use super::Lazy;
use crate::error::{Error, Result, check};
use crate::sys;
use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};

const EOWNERDEAD: i32 = -130;

/// Gives one task at a time its value.
///
/// ```
/// let log = fern_task::sync::Mutex::new(Vec::new());
/// fern_task::scope(|s| drop(s.spawn(|| log.lock().unwrap().push("entry"))));
/// assert_eq!(log.into_inner(), ["entry"]);
/// ```
pub struct Mutex<T: ?Sized> {
    raw: Lazy,
    /// The library unlocks for a holder that ends, though its guard may live on; this stays set.
    pub(super) guarded: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: at most one guard exists at a time, so the value only moves between threads.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    ///
    /// ```
    /// assert!(fern_task::sync::Mutex::new(0).try_lock().is_ok());
    /// ```
    pub const fn new(value: T) -> Self {
        Self { raw: Lazy::new(sys::fern_mutex_free), guarded: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    /// Gives up the mutex for its value.
    ///
    /// ```
    /// assert_eq!(fern_task::sync::Mutex::new(1).into_inner(), 1);
    /// ```
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock. Besides cancellation, it fails with `EDEADLK` if the caller holds it, and
    /// with `EOWNERDEAD` if a task has ended without dropping its guard.
    ///
    /// ```
    /// let count = fern_task::sync::Mutex::new(0);
    /// let _held = count.lock().unwrap();
    /// assert!(count.lock().is_err());
    /// ```
    #[inline]
    pub fn lock(&self) -> Result<MutexGuard<'_, T>> {
        // SAFETY: the caller has just locked it.
        check(sys::fern_mutex_lock(self.id())).and_then(|()| unsafe { self.guard() })
    }

    /// Gives [`Error::WouldWait`] where [`lock`](Self::lock) would wait.
    ///
    /// ```
    /// let count = fern_task::sync::Mutex::new(0);
    /// *count.try_lock().unwrap() += 1;
    /// ```
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>> {
        // SAFETY: the caller has just locked it.
        check(sys::fern_mutex_try_lock(self.id())).and_then(|()| unsafe { self.guard() })
    }

    /// The value, for an owner that needs no lock.
    ///
    /// ```
    /// assert_eq!(fern_task::sync::Mutex::new(1).get_mut(), &mut 1);
    /// ```
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.raw.id(|| sys::fern_mutex_new())
    }

    /// # Safety
    /// The caller has just taken the library's lock.
    #[inline]
    pub(crate) unsafe fn guard(&self) -> Result<MutexGuard<'_, T>> {
        if self.guarded.load(Ordering::Acquire) {
            sys::fern_mutex_unlock(self.id());
            return Err(Error::Other(EOWNERDEAD));
        }
        self.guarded.store(true, Ordering::Relaxed);
        Ok(MutexGuard { mutex: self, not_send: PhantomData })
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Mutex").finish_non_exhaustive()
    }
}

/// A held [`Mutex`]. The task that locked it must drop it; in another, that panics.
///
/// ```
/// let name = fern_task::sync::Mutex::new(String::new());
/// let mut guard = name.lock().unwrap();
/// fern_task::yield_now().unwrap();
/// guard.push('a');
/// ```
#[must_use = "the mutex unlocks when this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    pub(super) mutex: &'a Mutex<T>,
    not_send: PhantomData<*const ()>,
}

// SAFETY: a shared guard gives only a shared value.
unsafe impl<T: ?Sized + Sync> Sync for MutexGuard<'_, T> {}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.mutex.guarded.store(false, Ordering::Release);
        let status = sys::fern_mutex_unlock(self.mutex.id());
        assert!(status == sys::FERN_OK, "a MutexGuard has left the task that locked it");
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}
