//! Steps: work with no stack and no thread of its own, driven by a [`Reactor`] on the calling task.
//!
//! Any [`Future`] is a step, so nobody need write a state machine. Timers, sockets and channels
//! have `async` forms that take the reactor.
//!
//! ```
//! use fern_task::step::{Reactor, Step};
//! use std::time::Duration;
//!
//! let reactor = &Reactor::new();
//! let after = |millis, word| Step::future(async move { reactor.timer(Duration::from_millis(millis)).await.map(|_| word) });
//! assert_eq!(reactor.run([after(2, "slow"), after(1, "quick")]).unwrap(), [Ok("slow"), Ok("quick")]);
//! assert_eq!(reactor.select([after(3_600_000, "slow"), after(1, "quick")]), Ok((1, Ok("quick"))));
//! ```

mod driver;
mod reactor;
mod sources;
mod token;
mod waking;

pub use driver::Unfinished;
pub use reactor::{Interest, Reactor, Remote};
pub use token::Token;
pub use waking::block_on;
pub(crate) use waking::is_polling;

use crate::Result;
use std::fmt;
use std::pin::Pin;

/// Work that is done, or waits for a reactor. Dropping it withdraws its wait, then drops what it owns.
///
/// ```
/// use fern_task::step::{Reactor, Step};
/// let reactor = Reactor::new();
/// assert_eq!(reactor.run([Step::Done(1), Step::future(async { 2 })]).unwrap(), [1, 2]);
/// ```
#[must_use = "a step does nothing until a reactor runs it"]
pub enum Step<'a, T> {
    /// The result.
    Done(T),
    /// The closure gets what the token delivers, and gives the next step.
    Wait(Token<'a>, Box<dyn FnOnce(Result<u64>) -> Self + 'a>),
    /// The future is polled whenever its waker is used, from any thread.
    Future(Pin<Box<dyn Future<Output = T> + 'a>>),
}

impl<'a, T> Step<'a, T> {
    /// A step that waits for a token.
    ///
    /// ```
    /// use fern_task::step::{Reactor, Step};
    /// let reactor = Reactor::new();
    /// let doubled = Step::wait(reactor.register(21), |value| Step::Done(value.unwrap() * 2));
    /// assert_eq!(reactor.run([doubled]).unwrap(), [42]);
    /// ```
    pub fn wait(token: Token<'a>, resume: impl FnOnce(Result<u64>) -> Self + 'a) -> Self {
        Self::Wait(token, Box::new(resume))
    }

    /// A step that runs a future, which need not be `Send` and may borrow.
    ///
    /// ```
    /// use fern_task::step::{Reactor, Step};
    /// let step = Step::future(fern_task::spawn(|| 1));
    /// assert!(matches!(Reactor::new().select([step]), Ok((0, Ok(1)))));
    /// ```
    pub fn future(future: impl IntoFuture<Output = T, IntoFuture: 'a>) -> Self {
        Self::Future(Box::pin(future.into_future()))
    }
}

impl<T: fmt::Debug> fmt::Debug for Step<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Done(result) => f.debug_tuple("Done").field(result).finish(),
            Self::Wait(token, _) => f.debug_tuple("Wait").field(token).finish_non_exhaustive(),
            Self::Future(_) => f.debug_tuple("Future").finish_non_exhaustive(),
        }
    }
}
