//! Waiting for the first of several operations. [`select!`](crate::select) is the usual way in;
//! [`choose`] takes a number of cases that is known only at run time.
//!
//! ```
//! use fern_task::choice::choose;
//! let (senders, receivers): (Vec<_>, Vec<_>) = (0..5).map(|_| fern_task::channel()).unzip();
//! senders[3].send("hello").unwrap();
//! let mut cases = Vec::from_iter(receivers.iter().map(|receiver| receiver.receiving()));
//! assert_eq!(choose(&mut cases), Ok(3));
//! ```

use crate::error::{Error, Result, check};
use crate::join::TaskHandle;
use crate::mpmc::{Receiver, Sender};
use crate::sync::{Event, Mutex, MutexGuard, Permit, Semaphore};
use crate::sys;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

/// Waits until one case can go ahead, performs that one alone, and runs its arm.
///
/// An arm is `pattern = case => expression`, and the pattern gets the case's own `Result`. Ready
/// cases have equal chances. A last arm `else => expression` runs in place of waiting. The whole is
/// `Ok` of the arm's value, or `Err` if the caller is cancelled or times out.
///
/// ```
/// let (_stop, stopped) = fern_task::channel::<()>();
/// let (jobs, _workers) = fern_task::sync_channel(1);
/// let mut job = Some("resize");
/// let sent = fern_task::select! {
///     _ = stopped.receiving() => false,
///     outcome = jobs.sending(&mut job) => outcome.is_ok(),
/// };
/// assert_eq!((sent, job), (Ok(true), None));
/// ```
#[macro_export]
macro_rules! select {
    (@arms [$($named:tt)*] else => $otherwise:expr $(,)?) => {
        $crate::select!(@choose try_choose, ::core::result::Result::Ok($otherwise), $($named)*)
    };
    (@arms [$($named:tt)*] $pattern:pat = $case:expr => $arm:expr $(, $($rest:tt)*)?) => {
        // Each expansion has a `case` of its own.
        $crate::select!(@arms [$($named)* (case, $pattern, $case, $arm)] $($($rest)*)?)
    };
    (@arms [$($named:tt)*]) => {
        $crate::select!(@choose choose, ::core::unreachable!(), $($named)*)
    };
    (@choose $how:ident, $otherwise:expr, $(($name:ident, $pattern:pat, $case:expr, $arm:expr))+) => {{
        let (chosen, $($name),+) = match ($($case,)+) {
            ($(mut $name,)+) => (
                $crate::choice::$how(&mut [$(&mut $name as &mut dyn $crate::choice::Operation),+]),
                $($crate::choice::Case::outcome($name)),+
            ),
        };
        #[allow(unreachable_code, clippy::diverging_sub_expression)]
        match chosen {
            ::core::result::Result::Err(error) if error != $crate::Error::WouldWait => ::core::result::Result::Err(error),
            _ => $(if let ::core::option::Option::Some(outcome) = $name {
                let $pattern = outcome;
                ::core::result::Result::Ok($arm)
            } else)+ {
                $otherwise
            },
        }
    }};
    ($($arms:tt)+) => { $crate::select!(@arms [] $($arms)+) };
}

mod sealed {
    pub trait Sealed {
        /// The case, whose data stays in place for as long as `self` does.
        fn describe(&mut self) -> crate::sys::fern_case;
        /// # Safety
        /// The case last described has just been performed, with this status.
        unsafe fn performed(&mut self, status: i32);
    }
}
use sealed::Sealed;

/// Any case, whatever it gives. Cases of several types go to [`choose`] as `&mut dyn Operation`.
///
/// ```
/// use fern_task::choice::{Operation, choose};
/// let (task, never) = (fern_task::spawn(|| ()), fern_task::sync::Event::new());
/// let mut cases: [&mut dyn Operation; 2] = [&mut never.waiting(), &mut task.ending()];
/// assert_eq!(choose(&mut cases), Ok(1));
/// ```
pub trait Operation: Sealed {}
impl<S: Sealed + ?Sized> Operation for S {}

impl Sealed for &mut (dyn Operation + '_) {
    fn describe(&mut self) -> sys::fern_case {
        (**self).describe()
    }

    unsafe fn performed(&mut self, status: i32) {
        // SAFETY: by the contract.
        unsafe { (**self).performed(status) }
    }
}

/// An operation that a choice may perform, once.
///
/// ```
/// use fern_task::choice::Case;
/// assert_eq!(fern_task::spawn(|| ()).ending().outcome(), None);
/// ```
pub trait Case: Operation {
    /// What the operation gives.
    type Output;

    /// What came of it, or `None` if it was not chosen.
    ///
    /// ```
    /// use fern_task::choice::{Case, choose};
    /// let (sender, receiver) = fern_task::channel();
    /// sender.send(7).unwrap();
    /// let mut cases = [receiver.receiving()];
    /// choose(&mut cases).unwrap();
    /// assert_eq!(cases.map(Case::outcome), [Some(Ok(7))]);
    /// ```
    fn outcome(self) -> Option<Result<Self::Output>>;
}

/// Waits until one case can go ahead, performs that one alone, and gives its index.
///
/// ```
/// let tasks = [fern_task::spawn(|| ())];
/// assert_eq!(fern_task::choice::choose(&mut [tasks[0].ending()]), Ok(0));
/// ```
pub fn choose<O: Operation>(cases: &mut [O]) -> Result<usize> {
    choose_by(sys::fern_choose, cases)
}

/// Gives [`Error::WouldWait`] where [`choose`] would wait.
///
/// ```
/// let never = fern_task::sync::Event::new();
/// assert_eq!(fern_task::choice::try_choose(&mut [never.waiting()]), Err(fern_task::Error::WouldWait));
/// ```
pub fn try_choose<O: Operation>(cases: &mut [O]) -> Result<usize> {
    choose_by(sys::fern_try_choose, cases)
}

const NEVER: sys::fern_case = sys::fern_case { kind: sys::FERN_CASE_NONE, events: 0, handle: 0, data: ptr::null_mut() };

fn choose_by<O: Operation>(
    call: unsafe extern "C" fn(*const sys::fern_case, usize, *mut i64) -> i32,
    cases: &mut [O],
) -> Result<usize> {
    let (mut few, mut many) = ([NEVER; 8], Vec::new());
    let described = few.get_mut(..cases.len()).unwrap_or_else(|| {
        many.resize(cases.len(), NEVER);
        &mut many
    });
    for (raw, case) in described.iter_mut().zip(&mut *cases) {
        *raw = case.describe();
    }
    let mut chosen = -1;
    // SAFETY: the cases are borrowed, so their data stays in place throughout the call.
    let status = unsafe { call(described.as_ptr(), described.len(), &mut chosen) };
    let index = usize::try_from(chosen).map_err(|_| Error::from_status(status))?;
    // SAFETY: the library has performed this one.
    unsafe { cases[index].performed(status) };
    Ok(index)
}

/// Every kind of case: what to ask of the library, and what to make of its success.
struct Pending<S, T, F> {
    kind: u32,
    handle: u64,
    subject: S,
    data: fn(&mut S) -> *mut c_void,
    succeed: F,
    outcome: Option<Result<T>>,
}

impl<S, T, F: FnMut(&mut S) -> Result<T>> Sealed for Pending<S, T, F> {
    fn describe(&mut self) -> sys::fern_case {
        match self.outcome {
            Some(_) => NEVER,
            None => {
                sys::fern_case { kind: self.kind, handle: self.handle, data: (self.data)(&mut self.subject), events: 0 }
            }
        }
    }

    unsafe fn performed(&mut self, status: i32) {
        self.outcome = Some(check(status).and_then(|()| (self.succeed)(&mut self.subject)));
    }
}

impl<S, T, F: FnMut(&mut S) -> Result<T>> Case for Pending<S, T, F> {
    type Output = T;

    fn outcome(self) -> Option<Result<T>> {
        self.outcome
    }
}

fn without_data<T>(kind: u32, handle: u64, succeed: impl FnMut(&mut ()) -> Result<T>) -> impl Case<Output = T> {
    Pending { kind, handle, subject: (), data: |()| ptr::null_mut(), succeed, outcome: None }
}

impl<T> Receiver<T> {
    /// The case of receiving an item.
    ///
    /// ```
    /// let (_sender, receiver) = fern_task::channel::<u8>();
    /// assert_eq!(fern_task::select!(item = receiver.receiving() => item.ok(), else => None), Ok(None));
    /// ```
    pub fn receiving(&self) -> impl Case<Output = T> {
        Pending {
            kind: sys::FERN_CASE_RECEIVE,
            handle: self.id,
            subject: MaybeUninit::<T>::uninit(),
            data: |room| room.as_mut_ptr().cast(),
            // SAFETY: this runs once, after the library has moved an item in.
            succeed: |room: &mut MaybeUninit<T>| Ok(unsafe { room.assume_init_read() }),
            outcome: None,
        }
    }
}

impl<T> Sender<T> {
    /// The case of sending `item`, which is taken only if it is sent. With `None` it is never ready.
    ///
    /// ```
    /// let (sender, _receiver) = fern_task::sync_channel(0);
    /// let mut item = Some(1);
    /// fern_task::select!(_ = sender.sending(&mut item) => (), else => ()).unwrap();
    /// assert_eq!(item, Some(1));
    /// ```
    pub fn sending(&self, item: &mut Option<T>) -> impl Case<Output = ()> {
        Pending {
            kind: if item.is_some() { sys::FERN_CASE_SEND } else { sys::FERN_CASE_NONE },
            handle: self.id,
            subject: item,
            data: |item| item.as_mut().map_or(ptr::null_mut(), |item| ptr::from_mut(item).cast()),
            succeed: |item: &mut &mut Option<T>| {
                // SAFETY: the item has moved to the channel, so it is overwritten without being read.
                unsafe { ptr::write(*item, None) };
                Ok(())
            },
            outcome: None,
        }
    }
}

impl<T> TaskHandle<'_, T> {
    /// The case of the task having ended.
    ///
    /// ```
    /// let task = fern_task::spawn(|| 1);
    /// assert_eq!(fern_task::select!(_ = task.ending() => task.join().unwrap()), Ok(1));
    /// ```
    pub fn ending(&self) -> impl Case<Output = ()> {
        without_data(sys::FERN_CASE_DONE, self.id, |()| Ok(()))
    }
}

impl Event {
    /// The case of the event being set.
    ///
    /// ```
    /// let event = fern_task::sync::Event::new();
    /// event.set();
    /// assert_eq!(fern_task::select!(set = event.waiting() => set.is_ok()), Ok(true));
    /// ```
    pub fn waiting(&self) -> impl Case<Output = ()> {
        without_data(sys::FERN_CASE_EVENT, self.id(), |()| Ok(()))
    }
}

impl Semaphore {
    /// The case of taking a permit.
    ///
    /// ```
    /// let slots = fern_task::sync::Semaphore::new(1);
    /// assert_eq!(fern_task::select!(permit = slots.acquiring() => permit.is_ok()), Ok(true));
    /// ```
    pub fn acquiring(&self) -> impl Case<Output = Permit<'_>> {
        without_data(sys::FERN_CASE_ACQUIRE, self.id(), |()| Ok(Permit(self)))
    }
}

impl<T: ?Sized> Mutex<T> {
    /// The case of taking the lock.
    ///
    /// ```
    /// let count = fern_task::sync::Mutex::new(1);
    /// assert_eq!(fern_task::select!(guard = count.locking() => *guard.unwrap()), Ok(1));
    /// ```
    pub fn locking(&self) -> impl Case<Output = MutexGuard<'_, T>> {
        // SAFETY: this runs just after the library has locked the mutex for the caller.
        without_data(sys::FERN_CASE_LOCK, self.id(), |()| unsafe { self.guard() })
    }
}
