//! `run` and `select`, over the library's batch interface. Steps are resumed from Rust, so a panic
//! in one crosses no C frame.

use super::token::State;
use super::waking::{Polled, Wakeup};
use super::{Reactor, Step};
use crate::error::{EBUSY, EINVAL, Error, Result, check, check_value};
use crate::{interrupted, sys};
use std::sync::Arc;
use std::{fmt, io, mem};

impl Reactor {
    /// Waits until every step is done, and gives their results in order. On cancellation, or a panic
    /// in a step, those that still wait are dropped.
    ///
    /// ```
    /// use fern_task::step::{Reactor, Step};
    /// let reactor = Reactor::new();
    /// let steps = (0..3).map(|n| Step::wait(reactor.register(n), |n| Step::Done(n.unwrap() + 1)));
    /// assert_eq!(reactor.run(steps).unwrap(), [1, 2, 3]);
    /// ```
    pub fn run<'a, T>(&self, steps: impl IntoIterator<Item = Step<'a, T>>) -> Result<Vec<T>, Unfinished<T>> {
        let mut batch = Batch::new(self, steps);
        let outcome = batch.drive(Until::All);
        let results = batch.steps.iter_mut().map(Entry::take_result);
        match outcome {
            Ok(_) => Ok(results.flatten().collect()),
            Err(error) => Err(Unfinished { error, results: results.collect() }),
        }
    }

    /// Waits until one step is done, gives its index and result, and drops the others. One that is
    /// done already wins at once, and within a round the lowest index wins.
    ///
    /// ```
    /// use fern_task::step::{Reactor, Step};
    /// let steps = [Step::future(std::future::pending()), Step::future(async { "quick" })];
    /// assert_eq!(Reactor::new().select(steps), Ok((1, "quick")));
    /// ```
    pub fn select<'a, T>(&self, steps: impl IntoIterator<Item = Step<'a, T>>) -> Result<(usize, T)> {
        let mut batch = Batch::new(self, steps);
        let winner = batch.drive(Until::First)?;
        winner.and_then(|winner| Some((winner, batch.steps[winner].take_result()?))).ok_or(Error::Dry)
    }

    /// Waits for one future, which may await this reactor's tokens.
    ///
    /// ```
    /// let reactor = fern_task::step::Reactor::new();
    /// assert_eq!(reactor.block_on(async { reactor.register(1).await }), Ok(Ok(1)));
    /// ```
    pub fn block_on<F: IntoFuture>(&self, future: F) -> Result<F::Output> {
        self.select([Step::future(future)]).map(|(_, output)| output)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    All,
    First,
}

struct Entry<'a, T> {
    step: Option<Step<'a, T>>,
    wakeup: Option<Arc<Wakeup>>,
}

impl<T> Entry<'_, T> {
    fn is_done(&self) -> bool {
        matches!(self.step, Some(Step::Done(_)))
    }

    fn take_result(&mut self) -> Option<T> {
        if let Some(Step::Done(result)) = self.step.take() { Some(result) } else { None }
    }
}

struct Batch<'r, 'a, T> {
    reactor: &'r Reactor,
    steps: Vec<Entry<'a, T>>,
    /// Dropped after the steps, whose tokens need the batch in order to end.
    begun: Option<Begun<'r>>,
}

struct Begun<'r>(&'r Reactor);

impl Drop for Begun<'_> {
    fn drop(&mut self) {
        let stranded = self.0.awaited.borrow_mut().end_batch(self.0.id);
        sys::fern_batch_end(self.0.id);
        stranded.into_iter().for_each(std::task::Waker::wake);
    }
}

impl<'r, 'a, T> Batch<'r, 'a, T> {
    fn new(reactor: &'r Reactor, steps: impl IntoIterator<Item = Step<'a, T>>) -> Self {
        let steps = steps.into_iter().map(|step| Entry { step: Some(step), wakeup: None }).collect();
        Self { reactor, steps, begun: None }
    }

    /// Gives the winner, if it stopped for one.
    fn drive(&mut self, until: Until) -> Result<Option<usize>> {
        let (first, count) = (until == Until::First, self.steps.len());
        interrupted()?;
        check(sys::fern_batch_begin(self.reactor.id, if first { sys::FERN_BATCH_BY_INDEX } else { 0 }))?;
        self.begun = Some(Begun(self.reactor));
        if first && let Some(winner) = self.steps.iter().position(Entry::is_done) {
            return Ok(Some(winner));
        }
        let mut table = self.reactor.awaited.borrow_mut();
        (table.first_number, table.resuming) = (count, true);
        drop(table);

        let mut waiting = count;
        let mut woken = Vec::new();
        let mut note = |done: bool| {
            waiting -= usize::from(done);
            done && (first || waiting == 0)
        };
        if let Some(last) = (0..count).find(|&index| note(self.advance(index))) {
            return Ok(Some(last));
        }
        while self.round(&mut woken)? {
            for step in woken.iter().filter(|woken| woken.step < count as i64) {
                let index = step.step as usize;
                self.resume(index, step.value);
                if note(self.advance(index)) {
                    return Ok(Some(index));
                }
            }
        }
        Ok(None)
    }

    fn resume(&mut self, index: usize, value: i64) {
        let step = &mut self.steps[index].step;
        if let Some(Step::Wait(mut token, resume)) = step.take_if(|step| matches!(step, Step::Wait(..))) {
            if token.state == State::Registered && std::ptr::eq(token.reactor, self.reactor) {
                token.state = State::Delivered(value);
            }
            drop(token);
            *step = Some(resume(check_value(value)));
        }
    }

    /// Orders the step's next wait, or reports that it is done.
    fn advance(&mut self, index: usize) -> bool {
        let Entry { step, wakeup } = &mut self.steps[index];
        let (kind, argument) = match step {
            None | Some(Step::Done(_)) => return true,
            Some(Step::Wait(token, _)) => match token.state {
                // Its number would name some other token here.
                _ if !std::ptr::eq(token.reactor, self.reactor) => (sys::FERN_ORDER_YIELD, EINVAL.into()),
                State::Registered => (sys::FERN_ORDER_WAIT, token.id() as i64),
                State::Awaited { .. } => (sys::FERN_ORDER_YIELD, EBUSY.into()),
                State::Delivered(value) => (sys::FERN_ORDER_YIELD, value),
            },
            Some(Step::Future(future)) => {
                match wakeup.get_or_insert_with(|| Wakeup::new(self.reactor.id)).poll(future.as_mut()) {
                    Polled::Ready(result) => {
                        *step = Some(Step::Done(result));
                        return true;
                    }
                    Polled::Woken => (sys::FERN_ORDER_YIELD, 0),
                    Polled::WaitsOn(token) => (sys::FERN_ORDER_WAIT, token as i64),
                }
            }
        };
        self.reactor.awaited.borrow_mut().order(kind, index, argument);
        false
    }

    /// Waits for steps to wake, and reports whether any still waited.
    fn round(&self, woken: &mut Vec<sys::fern_woken>) -> Result<bool> {
        // A neighbouring task may drop a token meanwhile, so the table is not borrowed across the wait.
        let mut table = self.reactor.awaited.borrow_mut();
        let mut orders = mem::take(&mut table.orders);
        table.resuming = false;
        woken.clear();
        woken.reserve(table.step_count().max(1));
        drop(table);
        let mut round = sys::fern_round {
            reactor: self.reactor.id,
            orders: orders.as_ptr(),
            order_count: orders.len() as u64,
            woken: woken.as_mut_ptr(),
            woken_capacity: woken.capacity() as u64,
            flags: 0,
        };
        // SAFETY: both arrays are as long as stated, and the library fills in as many steps as it reports.
        unsafe { woken.set_len(check_value(sys::fern_batch_round(&mut round))? as usize) };

        let mut table = self.reactor.awaited.borrow_mut();
        orders.clear();
        orders.append(&mut table.orders);
        (table.orders, table.resuming) = (orders, true);
        let wakers = Vec::from_iter(woken.iter().filter_map(|step| table.deliver(step)));
        drop(table);
        wakers.into_iter().for_each(std::task::Waker::wake);
        Ok(!woken.is_empty())
    }
}

/// A [`Reactor::run`] that ended early. `?` turns it into its [`Error`], or an [`io::Error`].
///
/// ```
/// use fern_task::step::{Reactor, Step};
/// let steps = [Step::Done(1), Step::future(std::future::pending())];
/// let outcome = fern_task::timeout(std::time::Duration::from_millis(1), || Reactor::new().run(steps));
/// assert_eq!(outcome.unwrap_err().results, [Some(1), None]);
/// ```
pub struct Unfinished<T> {
    /// Why.
    pub error: Error,
    /// For each step, its result if it was done.
    pub results: Vec<Option<T>>,
}

impl<T> fmt::Debug for Unfinished<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Unfinished").field("error", &self.error).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Unfinished<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the steps did not finish: {}", self.error)
    }
}

impl<T> std::error::Error for Unfinished<T> {}

impl<T> From<Unfinished<T>> for Error {
    fn from(unfinished: Unfinished<T>) -> Self {
        unfinished.error
    }
}

impl<T> From<Unfinished<T>> for io::Error {
    fn from(unfinished: Unfinished<T>) -> Self {
        unfinished.error.into()
    }
}
