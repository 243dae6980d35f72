use crate::error::{Error, Result, check};
use crate::outcome::{Cargo, Panic, Payload};
use crate::sys;
use crate::watch::Watch;
use std::any::Any;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

/// The handle of a task that borrows nothing.
///
/// ```
/// let task: fern_task::JoinHandle<u8> = fern_task::spawn(|| 1);
/// assert_eq!(task.join().unwrap(), 1);
/// ```
pub type JoinHandle<T> = TaskHandle<'static, T>;

/// The right to a task's outcome. Dropping it lets the task run on, and its result is dropped.
///
/// It is also a [`Future`], which any executor can await without blocking its thread.
///
/// ```
/// let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
/// let answer = tokio.block_on(async { fern_task::spawn(|| 42).await });
/// assert_eq!(answer.unwrap(), 42);
/// ```
pub struct TaskHandle<'scope, T> {
    /// 0 once consumed; a status for a task that was never made.
    pub(crate) id: u64,
    watch: Option<Watch>,
    result: PhantomData<(&'scope (), T)>,
}

// SAFETY: a shared handle gives no access to the result.
unsafe impl<T> Sync for TaskHandle<'_, T> {}
impl<T> Unpin for TaskHandle<'_, T> {}

/// Where a join receives a result. A wide one comes with the rest of its task's argument.
type Room<T> = Cargo<[u64; 32], T>;

pub(crate) const fn room_for<T>() -> usize {
    size_of::<Room<T>>()
}

/// Makes a call that joins, and reads the outcome.
///
/// # Safety
/// `join` stores the result of a task with output `T` as fern_await does, and gives its status.
#[inline(always)]
pub(crate) unsafe fn receive<T>(join: impl FnOnce(*mut sys::fern_value) -> sys::fern_status) -> Result<T, JoinError> {
    let mut room = MaybeUninit::<Room<T>>::uninit();
    let out = room.as_mut_ptr().cast();
    match join(out) {
        // SAFETY: by the contract. The room is aligned for T.
        sys::FERN_OK => Ok(unsafe { out.cast::<T>().read() }),
        // SAFETY: our tasks throw only panics, and this throw is now ours.
        sys::FERN_THROWN => Err(JoinError::panicked(unsafe { Panic::from_code(out.read()) }.take())),
        status => Err(Error::from_status(status).into()),
    }
}

impl<T> TaskHandle<'_, T> {
    /// # Safety
    /// The id is a status, or names a task that `launch` made with output `T`, which nobody else joins.
    #[inline]
    pub(crate) unsafe fn from_id(id: u64) -> Self {
        Self { id, watch: None, result: PhantomData }
    }

    /// Joins the task, and gives its result or its panic. If the caller is cancelled or passes its
    /// deadline, the task is cancelled, and the caller still gets the task's outcome.
    ///
    /// ```
    /// let error = fern_task::spawn(|| panic!("no frame")).join().unwrap_err();
    /// assert_eq!(error.to_string(), "the task panicked: no frame");
    /// ```
    #[inline]
    pub fn join(mut self) -> Result<T, JoinError> {
        self.take_outcome()
    }

    #[inline(always)]
    fn take_outcome(&mut self) -> Result<T, JoinError> {
        let id = mem::take(&mut self.id);
        // SAFETY: the id is this type's. Detaching matters to a task that tried to join itself.
        unsafe { receive(|out| sys::fern_await(id, out)).inspect_err(|_| _ = sys::fern_detach(id)) }
    }

    /// Waits until the task has ended. Unlike [`join`](Self::join), it can time out and leave the task alone.
    ///
    /// ```
    /// let task = fern_task::spawn(|| ());
    /// task.wait().unwrap();
    /// assert!(!task.is_alive());
    /// ```
    pub fn wait(&self) -> Result<()> {
        check(sys::fern_wait_done(self.id))
    }

    /// Whether the task has yet to end. It never waits, and runs nothing.
    ///
    /// ```
    /// assert!(fern_task::spawn_local(|| ()).is_alive());
    /// ```
    #[inline]
    pub fn is_alive(&self) -> bool {
        sys::fern_is_alive(self.id)
    }

    /// Makes the task's waits give [`Error::Cancelled`] from now on. Its body runs in any case.
    ///
    /// ```
    /// let task = fern_task::spawn(|| fern_task::sleep(std::time::Duration::MAX));
    /// task.cancel();
    /// assert_eq!(task.join().unwrap(), Err(fern_task::Error::Cancelled));
    /// ```
    pub fn cancel(&self) {
        sys::fern_cancel(self.id);
    }
}

impl<T> Drop for TaskHandle<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.id != 0 {
            // SAFETY: it may drop the result here, where a T may be, and within its lifetime.
            unsafe { sys::fern_detach(self.id) };
        }
    }
}

impl<T> Future for TaskHandle<'_, T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let this = self.get_mut();
        if this.is_alive() {
            Watch::wake_at_end(&mut this.watch, this.id, context.waker());
            return Poll::Pending;
        }
        Poll::Ready(this.take_outcome())
    }
}

impl<T> fmt::Debug for TaskHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("TaskHandle").field("alive", &self.is_alive()).finish_non_exhaustive()
    }
}

/// Why a task has no result: it panicked, or could not run.
///
/// ```
/// let error = fern_task::spawn(|| std::panic::panic_any(7u8)).join().unwrap_err();
/// assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&7u8));
/// ```
pub struct JoinError(Box<Failure>);

enum Failure {
    Panicked { message: Option<String>, payload: Payload },
    NotRun(Error),
}

// SAFETY: only an owner can reach the payload, the one part that is not Sync.
unsafe impl Sync for JoinError {}

impl JoinError {
    #[cold]
    fn panicked(payload: Option<Payload>) -> Self {
        let payload = payload.expect("a scope takes a panic only after its handles have gone");
        let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
        let message = literal.or_else(|| payload.downcast_ref::<String>().cloned());
        Self(Box::new(Failure::Panicked { message, payload }))
    }

    /// Whether the task panicked.
    ///
    /// ```
    /// assert!(fern_task::spawn(|| panic!()).join().unwrap_err().is_panic());
    /// ```
    pub fn is_panic(&self) -> bool {
        matches!(*self.0, Failure::Panicked { .. })
    }

    /// The panic's payload, for [`std::panic::resume_unwind`]; or else why the task did not run.
    ///
    /// ```
    /// let payload = fern_task::spawn(|| panic!("why")).join().unwrap_err().into_panic().unwrap();
    /// assert_eq!(payload.downcast_ref(), Some(&"why"));
    /// ```
    pub fn into_panic(self) -> Result<Box<dyn Any + Send>> {
        match *self.0 {
            Failure::Panicked { payload, .. } => Ok(payload),
            Failure::NotRun(error) => Err(error),
        }
    }
}

impl From<Error> for JoinError {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(Failure::NotRun(error)))
    }
}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        match *error.0 {
            Failure::NotRun(error) => error.into(),
            Failure::Panicked { .. } => Self::other(error),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            Failure::Panicked { message: Some(message), .. } => write!(f, "the task panicked: {message}"),
            Failure::Panicked { .. } => f.write_str("the task panicked"),
            Failure::NotRun(error) => write!(f, "the task has no outcome: {error}"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("JoinError").field(&self.to_string()).finish()
    }
}

impl std::error::Error for JoinError {}
