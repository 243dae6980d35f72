//! The wakers that our executors give to futures.

use crate::sync::Event;
use crate::{Result, interrupted, sys};
use std::cell::Cell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::task::{Context, Poll, Wake, Waker};

thread_local!(static POLLS: Cell<usize> = const { Cell::new(0) });

/// Whether the poll in progress is ours, so that this thread will go on to wait in the library.
pub(crate) fn is_polling() -> bool {
    POLLS.get() > 0
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            POLLS.set(POLLS.get() - 1);
        }
    }
    POLLS.set(POLLS.get() + 1);
    let _counted = Counted;
    future.poll(&mut Context::from_waker(waker))
}

/// Waits for a future, parking only the caller. If the caller is cancelled or times out, the future
/// is dropped. For one that uses a reactor's tokens, call [`Reactor::block_on`](super::Reactor::block_on).
///
/// ```
/// let (answer, answered) = tokio::sync::oneshot::channel();
/// std::thread::spawn(|| answer.send(42));
/// assert_eq!(fern_task::block_on(answered), Ok(Ok(42)));
/// ```
pub fn block_on<F: IntoFuture>(future: F) -> Result<F::Output> {
    struct Woken(Event);
    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.set();
        }
    }
    interrupted()?;
    let woken = Arc::new(Woken(Event::new()));
    let waker = Waker::from(woken.clone());
    let mut future = pin!(future.into_future());
    loop {
        if let Poll::Ready(output) = poll(future.as_mut(), &waker) {
            return Ok(output);
        }
        woken.0.wait()?;
        woken.0.clear();
    }
}

/// The waker of a future that runs as a step. `state` is POLLING, WOKEN, or the remote token that the
/// step waits on. Only the driver leaves WOKEN, and only the waker that enters it completes the token.
pub(super) struct Wakeup {
    reactor: u64,
    state: AtomicU64,
}

const POLLING: u64 = 0;
const WOKEN: u64 = u64::MAX;

pub(super) enum Polled<T> {
    Ready(T),
    Woken,
    WaitsOn(sys::fern_token),
}

impl Wakeup {
    pub(super) fn new(reactor: u64) -> Arc<Self> {
        Arc::new(Self { reactor, state: AtomicU64::new(POLLING) })
    }

    pub(super) fn poll<F: Future + ?Sized>(self: &Arc<Self>, future: Pin<&mut F>) -> Polled<F::Output> {
        self.state.swap(POLLING, AcqRel);
        if let Poll::Ready(output) = poll(future, &Waker::from(self.clone())) {
            return Polled::Ready(output);
        }
        let token = sys::fern_reactor_register_remote(self.reactor);
        if crate::replay::seed().is_some() {
            // A future that waits is no sign of work on another thread.
            sys::fern_replay_ignore_token(self.reactor, token);
        }
        if self.state.compare_exchange(POLLING, token, AcqRel, Acquire).is_ok() {
            return Polled::WaitsOn(token);
        }
        sys::fern_reactor_withdraw(self.reactor, token);
        Polled::Woken
    }
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        match self.state.swap(WOKEN, AcqRel) {
            POLLING | WOKEN => {}
            token => _ = sys::fern_reactor_complete(self.reactor, token, 0),
        }
    }
}
