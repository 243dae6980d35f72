use crate::error::{Result, check_value};
use crate::join::{JoinHandle, TaskHandle};
use crate::naming::name_after;
use crate::outcome::{self, Body, Cargo, Panic, Plain, fits_word, travels_in_word};
use crate::scope::Scope;
use crate::sys;
use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::mem::{ManuallyDrop, needs_drop};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Starts a task with a stack of its own. An idle carrier thread may run it while the caller goes on.
///
/// Panics if there is no memory for the task; [`Builder::spawn`] reports that instead.
///
/// ```
/// let task = fern_task::spawn(|| 6 * 7);
/// assert_eq!(task.join().unwrap(), 42);
/// ```
#[inline]
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    // SAFETY: the closure and its result may go to any thread, and borrow nothing.
    expect_task(unsafe { launch(Plain(f), Options::DEFAULT) })
}

/// Starts a task that stays on this thread, so neither it nor its result need be `Send`.
///
/// On a plain thread it runs whenever that thread waits, and is cancelled when the thread ends.
///
/// ```
/// let shared = std::rc::Rc::new(7);
/// assert_eq!(*fern_task::spawn_local(move || shared).join().unwrap(), 7);
/// ```
#[track_caller]
pub fn spawn_local<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + 'static,
    T: 'static,
{
    expect_task(Builder::new().spawn_local(f))
}

#[inline]
#[track_caller]
pub(crate) fn expect_task<T>(spawned: Result<TaskHandle<'_, T>>) -> TaskHandle<'_, T> {
    match spawned {
        Ok(handle) => handle,
        Err(error) => panic!("cannot spawn a task: {error}"),
    }
}

/// A task's name and stack size.
///
/// ```
/// let task = fern_task::Builder::new().name("resize").stack_size(8 << 20).spawn(|| 1)?;
/// assert_eq!(task.join().unwrap(), 1);
/// # Ok::<(), fern_task::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<CString>,
    stack_size: usize,
}

impl Builder {
    /// No name, and a stack of 1 MiB.
    ///
    /// ```
    /// fern_task::Builder::new().spawn(|| ()).unwrap().join().unwrap();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the task in messages, such as that of a stack overflow.
    ///
    /// ```
    /// fern_task::Builder::new().name("resize").spawn(|| ()).unwrap();
    /// ```
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: CString::new(name.into().replace('\0', "\\0")).ok(), ..self }
    }

    /// Reserves this much stack, rounded up to a power of two from 16 KiB to 1 GiB.
    ///
    /// ```
    /// assert!(fern_task::Builder::new().stack_size(usize::MAX).spawn(|| ()).is_err());
    /// ```
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self { stack_size, ..self }
    }

    /// As [`spawn`].
    ///
    /// ```
    /// assert_eq!(fern_task::Builder::new().spawn(|| 1).unwrap().join().unwrap(), 1);
    /// ```
    pub fn spawn<F, T>(self, f: F) -> Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: the closure and its result may go to any thread, and borrow nothing.
        unsafe { launch(Plain(f), self.options()) }
    }

    /// As [`spawn_local`].
    ///
    /// ```
    /// let task = fern_task::Builder::new().spawn_local(|| std::rc::Rc::new(1)).unwrap();
    /// assert_eq!(*task.join().unwrap(), 1);
    /// ```
    pub fn spawn_local<F, T>(self, f: F) -> Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + 'static,
        T: 'static,
    {
        // SAFETY: neither borrows anything.
        unsafe { launch_here(Plain(f), self.options()) }
    }

    /// As [`Scope::spawn`].
    ///
    /// ```
    /// let text = String::from("borrowed");
    /// fern_task::scope(|s| {
    ///     let task = fern_task::Builder::new().name("count").spawn_scoped(s, || text.len()).unwrap();
    ///     assert_eq!(task.join().unwrap(), 8);
    /// });
    /// ```
    pub fn spawn_scoped<'scope, F, T>(self, scope: &'scope Scope<'scope, '_>, f: F) -> Result<TaskHandle<'scope, T>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        // SAFETY: both may go to any thread, and outlive the scope, whose close joins the task.
        unsafe { launch(scope.member(f), Options { scope: scope.id(), ..self.options() }) }
    }

    fn options(&self) -> Options {
        let name = self.name.as_ref().map_or(ptr::null(), |name| name.as_ptr());
        Options { name, stack_size: self.stack_size, ..Options::DEFAULT }
    }
}

pub(crate) type Options = sys::fern_spawn_options;

impl Options {
    pub(crate) const DEFAULT: Self = Self {
        size: size_of::<Self>(),
        name: ptr::null(),
        stack_size: 0,
        flags: 0,
        arg_size: 0,
        drop_arg: None,
        drop_result: None,
        scope: 0,
    };

    #[inline]
    fn asks_nothing(&self) -> bool {
        self.name.is_null()
            && (self.stack_size | self.arg_size) as u64 | self.flags | self.scope == 0
            && self.drop_arg.is_none()
            && self.drop_result.is_none()
    }
}

/// # Safety
/// The name is a C string or null. The body and its result are `Send`, and outlive the task.
#[inline(always)]
unsafe fn launch<'a, B: Body>(body: B, options: Options) -> Result<TaskHandle<'a, B::Output>> {
    if !fits_word::<B::Output>() && size_of::<Cargo<B, B::Output>>() > crate::join::room_for::<B::Output>() {
        // SAFETY: the caller's promises hold for the box as well.
        return unsafe { launch_fitting(Boxed(Box::new(body)), options) };
    }
    // SAFETY: as above.
    unsafe { launch_fitting(body, options) }
}

/// A body too large to share its copy with a wide result, since a join receives the whole copy.
struct Boxed<B>(Box<B>);

impl<B: Body> Body for Boxed<B> {
    type Output = B::Output;
    type Closure = B::Closure;

    fn run(self) -> Result<B::Output, Arc<Panic>> {
        self.0.run()
    }
}

/// # Safety
/// As for [`launch`]. With a wide result, the cargo fits a join's room.
#[inline(always)]
unsafe fn launch_fitting<'a, B: Body>(body: B, mut options: Options) -> Result<TaskHandle<'a, B::Output>> {
    if needs_drop::<B>() {
        options.drop_arg = Some(outcome::drop_body::<B>);
    }
    if needs_drop::<B::Output>() {
        options.drop_result = Some(outcome::drop_result::<B::Output>);
    }
    if !fits_word::<B::Output>() {
        options.flags |= sys::FERN_RESULT_IN_ARG;
    }
    name_after::<B::Closure>(outcome::enter::<B>);
    let mut cargo;
    let arg = if travels_in_word::<B>() {
        outcome::to_word(body) as *mut c_void
    } else {
        cargo = Cargo::<B, B::Output> { body: ManuallyDrop::new(body) };
        options.arg_size = size_of_val(&cargo);
        (&raw mut cargo).cast()
    };
    // SAFETY: the argument and the options are as `enter` and the two drops expect. After a failed
    // spawn the body is still ours.
    unsafe {
        let id = if options.asks_nothing() {
            sys::fern_spawn(outcome::enter::<B>, arg)
        } else {
            sys::fern_spawn_with(outcome::enter::<B>, arg, &options)
        };
        check_value(id as i64).map(|id| TaskHandle::from_id(id)).inspect_err(|_| outcome::drop_body::<B>(arg))
    }
}

/// # Safety
/// As for [`launch`], but nothing need be `Send`.
pub(crate) unsafe fn launch_here<'a, B: Body>(body: B, options: Options) -> Result<TaskHandle<'a, B::Output>> {
    let options = Options { flags: sys::FERN_STAY, ..options };
    // SAFETY: the task runs on this thread. Its result is dropped there, or where the handle is,
    // which can leave only with a `Send` result. Homebound sees to a body that never runs.
    unsafe {
        if needs_drop::<B>() {
            launch(Homebound { body: Some(body), home: this_thread() }, options)
        } else {
            launch(body, options)
        }
    }
}

/// A body that may not be `Send`. If it gets no stack, whoever holds the handle drops it; on
/// another thread it is leaked instead.
struct Homebound<B> {
    body: Option<B>,
    home: u64,
}

impl<B: Body> Body for Homebound<B> {
    type Output = B::Output;
    type Closure = B::Closure;

    fn run(mut self) -> Result<B::Output, Arc<Panic>> {
        self.body.take().expect("a body runs once").run()
    }
}

impl<B> Drop for Homebound<B> {
    fn drop(&mut self) {
        if self.body.is_some() && self.home != this_thread() {
            std::mem::forget(self.body.take());
        }
    }
}

/// Unlike `thread::current`, it works while thread-locals are being destroyed.
fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(NEXT.fetch_add(1, Relaxed));
    }
    NUMBER.get()
}
