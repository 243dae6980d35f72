//! Locks that park the task and not its thread, so they may be held across a wait. Waiters are
//! served oldest first. Nothing is poisoned by a panic.
//!
//! ```
//! static COUNT: fern_task::sync::Mutex<u32> = fern_task::sync::Mutex::new(0);
//! fern_task::spawn(|| *COUNT.lock().unwrap() += 1).join().unwrap();
//! assert_eq!(*COUNT.lock().unwrap(), 1);
//! ```

use crate::error::{Error, Result, check, expect_handle};
use crate::sys;
use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

const EOWNERDEAD: i32 = -130;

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
    guarded: AtomicBool,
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

    /// Gives [`Error::WouldBlock`] where [`lock`](Self::lock) would wait.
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
    mutex: &'a Mutex<T>,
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

/// Lets tasks wait for a change to what a [`Mutex`] guards.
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

/// Hands out a fixed number of permits.
///
/// ```
/// let connections = fern_task::sync::Semaphore::new(1);
/// drop(connections.acquire().unwrap());
/// assert!(connections.try_acquire().is_ok());
/// ```
#[derive(Debug)]
pub struct Semaphore {
    raw: Lazy,
    permits: usize,
}

impl Semaphore {
    /// One with this many permits.
    ///
    /// ```
    /// assert!(fern_task::sync::Semaphore::new(0).try_acquire().is_err());
    /// ```
    pub const fn new(permits: usize) -> Self {
        Self { raw: Lazy::new(sys::fern_semaphore_free), permits }
    }

    /// Waits for a permit.
    ///
    /// ```
    /// static SLOTS: fern_task::sync::Semaphore = fern_task::sync::Semaphore::new(4);
    /// let _permit = SLOTS.acquire().unwrap();
    /// ```
    pub fn acquire(&self) -> Result<Permit<'_>> {
        check(sys::fern_semaphore_acquire(self.id())).map(|()| Permit(self))
    }

    /// Gives [`Error::WouldBlock`] where [`acquire`](Self::acquire) would wait.
    ///
    /// ```
    /// assert!(fern_task::sync::Semaphore::new(1).try_acquire().is_ok());
    /// ```
    pub fn try_acquire(&self) -> Result<Permit<'_>> {
        check(sys::fern_semaphore_try_acquire(self.id())).map(|()| Permit(self))
    }

    /// Adds a permit.
    ///
    /// ```
    /// let slots = fern_task::sync::Semaphore::new(0);
    /// slots.release();
    /// assert!(slots.try_acquire().is_ok());
    /// ```
    pub fn release(&self) {
        sys::fern_semaphore_release(self.id());
    }

    pub(crate) fn id(&self) -> u64 {
        self.raw.id(|| sys::fern_semaphore_new(self.permits))
    }
}

/// One permit of a [`Semaphore`], which dropping it gives back.
///
/// ```
/// let slots = fern_task::sync::Semaphore::new(1);
/// let _permit: fern_task::sync::Permit = slots.acquire().unwrap();
/// assert!(slots.try_acquire().is_err());
/// ```
#[derive(Debug)]
#[must_use = "the permit goes back when this is dropped"]
pub struct Permit<'a>(pub(crate) &'a Semaphore);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.release();
    }
}

/// A flag to wait for.
///
/// ```
/// static READY: fern_task::sync::Event = fern_task::sync::Event::new();
/// fern_task::spawn(|| READY.set());
/// READY.wait().unwrap();
/// ```
#[derive(Debug)]
pub struct Event(Lazy);

impl Event {
    /// One that is clear.
    ///
    /// ```
    /// assert!(!fern_task::sync::Event::new().is_set());
    /// ```
    pub const fn new() -> Self {
        Self(Lazy::new(sys::fern_event_free))
    }

    /// Waits until it is set.
    ///
    /// ```
    /// let never = fern_task::sync::Event::new();
    /// assert!(fern_task::timeout(std::time::Duration::from_millis(1), || never.wait()).is_err());
    /// ```
    pub fn wait(&self) -> Result<()> {
        check(sys::fern_event_wait(self.id()))
    }

    /// Wakes every waiter, even if a [`clear`](Self::clear) follows at once.
    ///
    /// ```
    /// let event = fern_task::sync::Event::new();
    /// event.set();
    /// event.wait().unwrap();
    /// ```
    pub fn set(&self) {
        sys::fern_event_set(self.id());
    }

    /// Makes later waits wait again.
    ///
    /// ```
    /// let event = fern_task::sync::Event::new();
    /// event.set();
    /// event.clear();
    /// assert!(!event.is_set());
    /// ```
    pub fn clear(&self) {
        sys::fern_event_clear(self.id());
    }

    /// Whether it is set.
    ///
    /// ```
    /// let event = fern_task::sync::Event::new();
    /// event.set();
    /// assert!(event.is_set());
    /// ```
    pub fn is_set(&self) -> bool {
        sys::fern_event_is_set(self.id())
    }

    pub(crate) fn id(&self) -> u64 {
        self.0.id(|| sys::fern_event_new())
    }
}
