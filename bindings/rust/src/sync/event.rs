use super::Lazy;
use crate::error::{Result, check};
use crate::sys;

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
