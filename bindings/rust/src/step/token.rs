//! Tokens, and the table through which a future awaits one: to the library, each awaited token is
//! one more step of the batch, numbered after the caller's own.

use super::Reactor;
use crate::error::{EINVAL, ENOMEM, Result, check_value};
use crate::sys;
use crate::time::nanos;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// One thing that a reactor waits for. It delivers once, and dropping it withdraws it.
///
/// A [`Step::Wait`](super::Step::Wait) can wait on it, and a future that its reactor is running can
/// await it. Awaited anywhere else, it gives `EINVAL`.
///
/// ```
/// let reactor = fern_task::step::Reactor::new();
/// assert_eq!(reactor.block_on(reactor.register(7)), Ok(Ok(7)));
/// ```
#[derive(Debug)]
#[must_use = "dropping a token withdraws it"]
pub struct Token<'r> {
    pub(super) reactor: &'r Reactor,
    raw: sys::fern_token,
    pub(super) state: State,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum State {
    Registered,
    Awaited { slot: usize },
    Delivered(i64),
}

impl<'r> Token<'r> {
    pub(crate) fn new(reactor: &'r Reactor, raw: sys::fern_token) -> Self {
        Self { reactor, raw, state: if raw == 0 { State::Delivered(ENOMEM.into()) } else { State::Registered } }
    }

    /// The number by which [`Reactor::poll`] reports it. A reactor never reuses one.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// assert_ne!(reactor.register(0).id(), reactor.register(0).id());
    /// ```
    pub fn id(&self) -> u64 {
        self.raw
    }

    /// Makes it deliver [`TimedOut`](crate::Error::TimedOut) unless it completes within `duration`.
    ///
    /// ```
    /// use std::time::Duration;
    /// let reactor = fern_task::step::Reactor::new();
    /// let token = reactor.timer(Duration::MAX).timeout(Duration::from_millis(1));
    /// assert_eq!(reactor.block_on(token), Ok(Err(fern_task::Error::TimedOut)));
    /// ```
    pub fn timeout(mut self, duration: Duration) -> Self {
        let when = sys::fern_now().saturating_add(nanos(duration));
        if sys::fern_reactor_set_deadline(self.reactor.id, self.raw, when) == ENOMEM && self.settle() == CANCELLED {
            self.state = State::Delivered(ENOMEM.into());
        }
        self
    }

    /// Ends the token, and gives what it delivered: FERN_CANCELLED if nothing, and FERN_BAD_HANDLE
    /// if that is not known, because a poll or a round in progress has taken it.
    pub(crate) fn settle(&mut self) -> i64 {
        let value = match self.state {
            State::Delivered(value) => value,
            State::Registered => retract(self.reactor.id, self.raw),
            State::Awaited { slot } => {
                let left = self.reactor.awaited.borrow_mut().vacate(slot);
                if let Slot::Delivered(value) = left { value } else { retract(self.reactor.id, self.raw) }
            }
        };
        self.state = State::Delivered(value);
        value
    }
}

const CANCELLED: i64 = sys::FERN_CANCELLED as i64;

fn retract(reactor: u64, token: sys::fern_token) -> i64 {
    let mut value = 0;
    // SAFETY: the pointer is to a live value.
    match unsafe { sys::fern_reactor_retract(reactor, token, &mut value) } {
        sys::FERN_OK => value,
        status => status.into(),
    }
}

impl Drop for Token<'_> {
    fn drop(&mut self) {
        self.settle();
    }
}

impl Future for Token<'_> {
    type Output = Result<u64>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<u64>> {
        // Cloning or dropping a waker is the user's code, so neither happens while the table is borrowed.
        let mut waker = context.waker().clone();
        let mut table = self.reactor.awaited.borrow_mut();
        match self.state {
            State::Registered if !table.resuming => return Poll::Ready(check_value(EINVAL.into())),
            State::Registered => {
                self.state = State::Awaited { slot: table.occupy(self.raw, waker) };
                return Poll::Pending;
            }
            State::Awaited { slot } => {
                if let Slot::Waiting(_, earlier) = &mut table.slots[slot] {
                    mem::swap(earlier, &mut waker);
                    return Poll::Pending;
                }
            }
            State::Delivered(_) => {}
        }
        drop(table);
        Poll::Ready(check_value(self.settle()))
    }
}

#[derive(Debug)]
enum Slot {
    Vacant,
    Waiting(sys::fern_token, Waker),
    Delivered(i64),
}

/// A slot waits only during a batch, and is occupied only while steps are being resumed. So what a
/// round delivers is either for the slot's present token, or finds the slot vacant.
#[derive(Debug, Default)]
pub(super) struct Awaited {
    pub(super) resuming: bool,
    pub(super) first_number: usize,
    pub(super) orders: Vec<sys::fern_order>,
    slots: Vec<Slot>,
    vacant: Vec<usize>,
}

impl Awaited {
    pub(super) fn order(&mut self, kind: i64, step: usize, argument: i64) {
        self.orders.push(sys::fern_order { kind, step: step as i64, argument });
    }

    pub(super) fn step_count(&self) -> usize {
        self.first_number + self.slots.len()
    }

    fn occupy(&mut self, token: sys::fern_token, waker: Waker) -> usize {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Slot::Vacant);
            self.slots.len() - 1
        });
        self.slots[slot] = Slot::Waiting(token, waker);
        self.order(sys::FERN_ORDER_WAIT, self.first_number + slot, token as i64);
        slot
    }

    fn vacate(&mut self, slot: usize) -> Slot {
        if let Slot::Waiting(..) = self.slots[slot] {
            self.order(sys::FERN_ORDER_DROP, self.first_number + slot, 0);
        }
        self.vacant.push(slot);
        mem::replace(&mut self.slots[slot], Slot::Vacant)
    }

    /// Gives the waker to wake, if the step's number is that of an awaited token.
    pub(super) fn deliver(&mut self, woken: &sys::fern_woken) -> Option<Waker> {
        let slot = &mut self.slots[(woken.step as usize).checked_sub(self.first_number)?];
        slot.complete(|_| woken.value)
    }

    /// Ends the tokens of futures that outlive the batch, and gives their wakers.
    pub(super) fn end_batch(&mut self, reactor: u64) -> Vec<Waker> {
        self.resuming = false;
        self.orders.clear();
        self.slots.iter_mut().filter_map(|slot| slot.complete(|token| retract(reactor, token))).collect()
    }
}

impl Slot {
    fn complete(&mut self, value: impl FnOnce(sys::fern_token) -> i64) -> Option<Waker> {
        let Self::Waiting(token, _) = *self else { return None };
        match mem::replace(self, Self::Delivered(value(token))) {
            Self::Waiting(_, waker) => Some(waker),
            _ => None,
        }
    }
}
