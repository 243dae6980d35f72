use super::Lazy;
use crate::error::{Result, check};
use crate::sys;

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

    /// Gives [`WouldWait`](crate::Error::WouldWait) where [`acquire`](Self::acquire) would wait.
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
