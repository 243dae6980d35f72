use crate::error::{Error, Result, expect_handle};
use crate::join::TaskHandle;
use crate::outcome::{Body, Panic, Plain};
use crate::spawn::{Builder, Options, expect_task, launch_here};
use crate::sys;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, ptr};

/// Spawns tasks that may borrow. [`scope`] makes one.
///
/// ```
/// let mut halves = ([1, 2], [3, 4]);
/// fern_task::scope(|s: &fern_task::Scope| {
///     s.spawn(|| halves.0.reverse());
///     s.spawn(|| halves.1.reverse());
/// });
/// assert_eq!(halves, ([2, 1], [4, 3]));
/// ```
pub struct Scope<'scope, 'env: 'scope> {
    id: u64,
    panics: Panics,
    // Both are invariant, or 'scope could shrink to admit a borrow that ends before the join.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// Its lock is never held across a wait.
type Panics = Mutex<Vec<Arc<Panic>>>;

/// Runs `f`, then joins every task that was spawned in the scope.
///
/// The tasks inherit the caller's deadline and cancellation. A panic, in a task or in `f`, cancels
/// the scope. Once all have ended it goes on in the caller, unless a `join` has taken it. The scope
/// also panics if there was no memory for a task's stack.
///
/// ```
/// let words = ["fern", "task"];
/// let letters = fern_task::scope(|s| {
///     let tasks = words.each_ref().map(|word| s.spawn(move || word.len()));
///     tasks.map(|task| task.join().unwrap())
/// });
/// assert_eq!(letters, [4, 4]);
/// ```
#[track_caller]
pub fn scope<'env, F, T>(f: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    scope_with_limit(0, f)
}

/// A [`scope`] in which a spawn waits while `limit` tasks run. 0 is no limit.
///
/// A spawn whose wait is cancelled or times out makes no task; its handle's `join` gives the reason.
///
/// ```
/// fern_task::scope_with_limit(2, |s| {
///     for page in 0..10 {
///         s.spawn(move || println!("fetching {page}"));
///     }
/// });
/// ```
#[track_caller]
pub fn scope_with_limit<'env, F, T>(limit: usize, f: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let id = expect_handle(sys::fern_scope_open(limit), "a scope");
    let scope = Scope { id, panics: Panics::default(), lifetimes: PhantomData };
    // Catch, then join: waiting during a panic would make the thread's other tasks look panicked.
    let outcome = catch_unwind(AssertUnwindSafe(|| f(&scope)));
    if outcome.is_err() {
        scope.cancel();
    }
    // SAFETY: the code may be null. This is the opener, and the scope is open, so the call joins.
    let status = unsafe { sys::fern_scope_close(id, ptr::null_mut()) };
    let result = outcome.unwrap_or_else(|payload| resume_unwind(payload));
    let panics = std::mem::take(&mut *scope.panics.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(payload) = panics.iter().find_map(|panic| panic.take()) {
        resume_unwind(payload);
    }
    match status {
        sys::FERN_OK | sys::FERN_THROWN | sys::FERN_CANCELLED | sys::FERN_TIMED_OUT => result,
        _ => panic!("the scope has failed: {}", Error::from_status(status)),
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a task that may borrow whatever outlives the scope.
    ///
    /// ```
    /// let mut count = 0;
    /// fern_task::scope(|s| drop(s.spawn(|| count += 1)));
    /// assert_eq!(count, 1);
    /// ```
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, f: F) -> TaskHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        admit(Builder::new().spawn_scoped(self, f))
    }

    /// The same on the caller's thread, for a closure or a result that is not `Send`.
    ///
    /// ```
    /// let count = std::cell::Cell::new(0);
    /// fern_task::scope(|s| drop(s.spawn_local(|| count.set(1))));
    /// assert_eq!(count.get(), 1);
    /// ```
    #[track_caller]
    pub fn spawn_local<F, T>(&'scope self, f: F) -> TaskHandle<'scope, T>
    where
        F: FnOnce() -> T + 'scope,
        T: 'scope,
    {
        // SAFETY: both outlive the scope, whose close joins the task.
        admit(unsafe { launch_here(self.member(f), Options { scope: self.id, ..Options::DEFAULT }) })
    }

    /// Cancels the scope's tasks, present and future, and its opener's waits until it ends.
    ///
    /// ```
    /// fern_task::scope(|s| {
    ///     s.spawn(|| fern_task::sleep(std::time::Duration::MAX));
    ///     s.cancel();
    /// });
    /// ```
    pub fn cancel(&self) {
        sys::fern_scope_cancel(self.id);
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn member<F>(&'scope self, f: F) -> Member<'scope, F> {
        Member { body: Plain(f), panics: &self.panics }
    }
}

#[track_caller]
fn admit<T>(spawned: Result<TaskHandle<'_, T>>) -> TaskHandle<'_, T> {
    match spawned {
        // SAFETY: a status is a valid id for any type.
        Err(error) if error.is_interruption() => unsafe { TaskHandle::from_id(i64::from(error.status()) as u64) },
        _ => expect_task(spawned),
    }
}

pub(crate) struct Member<'scope, F> {
    body: Plain<F>,
    panics: &'scope Panics,
}

impl<F: FnOnce() -> T, T> Body for Member<'_, F> {
    type Output = T;
    type Closure = F;

    fn run(self) -> Result<T, Arc<Panic>> {
        self.body
            .run()
            .inspect_err(|panic| self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(panic.clone()))
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
