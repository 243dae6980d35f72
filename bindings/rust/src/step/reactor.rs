use super::token::{Awaited, Token};
use crate::error::{Error, Result, check, check_value, expect_handle};
use crate::time::nanos;
use crate::{TaskHandle, sys};
use std::cell::RefCell;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

/// Hands out [`Token`]s, and runs steps as they complete. It belongs to its thread, and starts none.
///
/// ```
/// let reactor = fern_task::step::Reactor::new();
/// assert_eq!(reactor.block_on(reactor.timer(std::time::Duration::from_millis(1))), Ok(Ok(0)));
/// ```
#[derive(Debug)]
pub struct Reactor {
    pub(crate) id: u64,
    pub(super) awaited: RefCell<Awaited>,
    not_send: PhantomData<*const ()>,
}

/// What to wait for on a descriptor.
///
/// ```
/// use std::os::fd::AsFd;
/// let (reactor, (_reader, writer)) = (fern_task::step::Reactor::new(), std::io::pipe().unwrap());
/// reactor.block_on(reactor.ready(writer.as_fd(), fern_task::step::Interest::Writable)).unwrap().unwrap();
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
pub enum Interest {
    /// A read would not block.
    Readable = sys::FERN_READABLE,
    /// A write would not block.
    Writable = sys::FERN_WRITABLE,
}

impl Reactor {
    /// One with no tokens.
    ///
    /// ```
    /// assert_eq!(fern_task::step::Reactor::new().pending(), 0);
    /// ```
    #[track_caller]
    pub fn new() -> Self {
        let id = expect_handle(sys::fern_reactor_new(), "a reactor");
        Self { id, awaited: RefCell::default(), not_send: PhantomData }
    }

    /// A token whose completion, `value`, is queued already.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// assert_eq!(reactor.block_on(reactor.register(7)), Ok(Ok(7)));
    /// ```
    pub fn register(&self, value: u32) -> Token<'_> {
        Token::new(self, sys::fern_reactor_register(self.id, value.into()))
    }

    /// A token that delivers 0, no sooner than `duration` from now.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// reactor.block_on(reactor.timer(std::time::Duration::from_millis(1))).unwrap().unwrap();
    /// ```
    pub fn timer(&self, duration: Duration) -> Token<'_> {
        Token::new(self, sys::fern_reactor_register_timer(self.id, nanos(duration), 0))
    }

    /// A token that completes when a descriptor is ready.
    ///
    /// ```
    /// use std::os::fd::AsFd;
    /// let (reactor, (reader, _)) = (fern_task::step::Reactor::new(), std::io::pipe().unwrap());
    /// reactor.block_on(reactor.ready(reader.as_fd(), fern_task::step::Interest::Readable)).unwrap().unwrap();
    /// ```
    pub fn ready<'a>(&'a self, fd: BorrowedFd<'a>, interest: Interest) -> Token<'a> {
        Token::new(self, sys::fern_reactor_register_fd(self.id, fd.as_raw_fd(), interest as u32))
    }

    /// A token that completes when a task has ended.
    ///
    /// ```
    /// let (reactor, task) = (fern_task::step::Reactor::new(), fern_task::spawn(|| ()));
    /// reactor.block_on(reactor.ended(&task)).unwrap().unwrap();
    /// assert!(!task.is_alive());
    /// ```
    pub fn ended<T>(&self, task: &TaskHandle<'_, T>) -> Token<'_> {
        Token::new(self, sys::fern_reactor_register_future(self.id, task.id))
    }

    /// A token that any thread can complete. If the [`Remote`] is dropped, it delivers [`Error::Closed`].
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// let (token, _) = reactor.remote();
    /// assert_eq!(reactor.block_on(token), Ok(Err(fern_task::Error::Closed)));
    /// ```
    pub fn remote(&self) -> (Token<'_>, Remote) {
        let token = sys::fern_reactor_register_remote(self.id);
        (Token::new(self, token), Remote { reactor: self.id, token })
    }

    /// Awaits `future` for at most `duration`, then drops it.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// let limited = reactor.timeout(std::time::Duration::from_millis(1), std::future::pending::<()>());
    /// assert_eq!(reactor.block_on(limited), Ok(Err(fern_task::Error::TimedOut)));
    /// ```
    pub async fn timeout<F: IntoFuture>(&self, duration: Duration, future: F) -> Result<F::Output> {
        let (mut future, mut timer) = (pin!(future.into_future()), self.timer(duration));
        poll_fn(|context| match future.as_mut().poll(context) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending => Pin::new(&mut timer).poll(context).map(|fired| fired.and(Err(Error::TimedOut))),
        })
        .await
    }

    /// The number of tokens that are registered and not yet drained.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// let _token = reactor.register(1);
    /// assert_eq!(reactor.pending(), 1);
    /// ```
    pub fn pending(&self) -> usize {
        sys::fern_reactor_pending(self.id).max(0) as usize
    }

    /// For a loop of one's own: drains up to 64 completions, oldest first, each with its token's
    /// [`id`](Token::id). It waits only while some token is pending and none is complete.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// let token = reactor.register(7);
    /// assert_eq!(Vec::from_iter(reactor.poll().unwrap()), [(token.id(), Ok(7))]);
    /// ```
    pub fn poll(&self) -> Result<impl Iterator<Item = (u64, Result<u64>)> + use<>> {
        let (mut tokens, mut values) = ([0; 64], [0; 64]);
        // SAFETY: both arrays have the stated capacity.
        let count = unsafe { sys::fern_reactor_poll(self.id, tokens.as_mut_ptr(), values.as_mut_ptr(), tokens.len()) };
        Ok(tokens.into_iter().zip(values.into_iter().map(check_value)).take(check_value(count)? as usize))
    }
}

impl Default for Reactor {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        sys::fern_reactor_free(self.id);
    }
}

/// The right to complete one token, from any thread.
///
/// ```
/// let reactor = fern_task::step::Reactor::new();
/// let (token, remote) = reactor.remote();
/// std::thread::spawn(|| remote.complete(7));
/// assert_eq!(reactor.block_on(token), Ok(Ok(7)));
/// ```
#[derive(Debug)]
pub struct Remote {
    reactor: u64,
    token: sys::fern_token,
}

impl Remote {
    /// Delivers `value`; an error if the token has gone.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// let (_, remote) = reactor.remote();
    /// assert!(remote.complete(7).is_err());
    /// ```
    pub fn complete(self, value: u32) -> Result<()> {
        let this = std::mem::ManuallyDrop::new(self);
        check(sys::fern_reactor_complete(this.reactor, this.token, value.into()))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        sys::fern_reactor_complete(self.reactor, self.token, sys::FERN_CLOSED.into());
    }
}
