//! How a closure gets into a task, and its result or panic out, with no heap unless it panics.
//!
//! A value of up to 8 bytes travels in the ABI's word; a larger one in the library's copy of the
//! argument. Both are read unaligned, so any alignment is fine. Nothing here unwinds into C.

use crate::sys;
use std::any::Any;
use std::ffi::c_void;
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) type Payload = Box<dyn Any + Send>;

/// Shared by a task's throw and its scope. Whichever reports the panic takes the payload.
pub(crate) struct Panic(Mutex<Option<Payload>>);

impl Panic {
    pub(crate) fn new(payload: Payload) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(payload))))
    }

    pub(crate) fn take(&self) -> Option<Payload> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// # Safety
    /// `code` comes from [`throw`], and is used once.
    pub(crate) unsafe fn from_code(code: sys::fern_value) -> Arc<Self> {
        // SAFETY: by the contract, this is the reference that `throw` gave up.
        unsafe { Arc::from_raw(ptr::with_exposed_provenance(code as usize)) }
    }
}

#[cold]
fn throw(panic: Arc<Panic>) -> sys::fern_value {
    unsafe extern "C" fn drop_panic(code: sys::fern_value) {
        // SAFETY: the library calls this only for a code that nobody took.
        contain(|| drop(unsafe { Panic::from_code(code) }));
    }
    let code = Arc::into_raw(panic).expose_provenance() as sys::fern_value;
    // SAFETY: the message is a C string, and drop_panic fits the code.
    unsafe { sys::fern_throw_owned(code, c"panicked".as_ptr(), Some(drop_panic)) }
}

/// Runs clean-up whose panic has nobody to go to. The panic hook has reported it.
pub(crate) fn contain(clean_up: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(clean_up)) {
        // The payload's own destructor may panic too.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(mem::forget);
    }
}

/// Room for either value, or a word. The library copies it as plain bytes.
#[repr(C)]
pub(crate) union Cargo<B, T> {
    pub(crate) body: ManuallyDrop<B>,
    _result: ManuallyDrop<T>,
    _word: sys::fern_value,
}

pub(crate) const fn fits_word<T>() -> bool {
    size_of::<T>() <= size_of::<sys::fern_value>()
}

/// Moves a value into a word.
#[inline]
pub(crate) fn to_word<T>(value: T) -> sys::fern_value {
    assert!(fits_word::<T>());
    let mut bytes = MaybeUninit::<sys::fern_value>::zeroed();
    let word;
    // SAFETY: the value fits. Its padding is uninitialised, which an integer may not be; what comes
    // out of the empty assembly is whatever the register held.
    unsafe {
        bytes.as_mut_ptr().cast::<T>().write_unaligned(value);
        std::arch::asm!("/* {0} */", inlateout(reg) bytes => word, options(nostack, preserves_flags));
    }
    word
}

/// # Safety
/// The word comes from `to_word::<T>`, and is used once.
#[inline]
unsafe fn from_word<T>(word: sys::fern_value) -> T {
    // As a pointer, so that one inside T gets its provenance back.
    let bytes: *const () = ptr::with_exposed_provenance(word as usize);
    // SAFETY: by the contract, these bytes are a T.
    unsafe { (&raw const bytes).cast::<T>().read_unaligned() }
}

/// What a task runs.
pub(crate) trait Body {
    type Output;
    /// The user's closure, after which the task is called.
    type Closure;
    fn run(self) -> Result<Self::Output, Arc<Panic>>;
}

pub(crate) struct Plain<F>(pub(crate) F);

impl<F: FnOnce() -> T, T> Body for Plain<F> {
    type Output = T;
    type Closure = F;

    #[inline]
    fn run(self) -> Result<T, Arc<Panic>> {
        catch_unwind(AssertUnwindSafe(self.0)).map_err(Panic::new)
    }
}

/// Whether the body is the task's argument itself. If not, the argument is a copied [`Cargo`].
pub(crate) const fn travels_in_word<B: Body>() -> bool {
    fits_word::<B>() && fits_word::<B::Output>()
}

/// # Safety
/// `arg` holds a `B` as [`travels_in_word`] says, and is used once.
#[inline]
unsafe fn take_body<B: Body>(arg: *mut c_void) -> B {
    // SAFETY: by the contract.
    unsafe { if travels_in_word::<B>() { from_word(arg as sys::fern_value) } else { arg.cast::<B>().read_unaligned() } }
}

/// A task's function.
///
/// # Safety
/// As for [`take_body`]. A result that does not fit a word needs FERN_RESULT_IN_ARG.
pub(crate) unsafe extern "C" fn enter<B: Body>(arg: *mut c_void) -> sys::fern_value {
    // SAFETY: by the contract.
    match unsafe { take_body::<B>(arg) }.run() {
        Ok(result) if fits_word::<B::Output>() => to_word(result),
        Ok(result) => {
            // SAFETY: with such a result the argument is a Cargo, whose body has moved out.
            unsafe { arg.cast::<B::Output>().write_unaligned(result) };
            0
        }
        Err(panic) => throw(panic),
    }
}

/// # Safety
/// As for [`take_body`].
pub(crate) unsafe extern "C" fn drop_body<B: Body>(arg: *mut c_void) {
    // SAFETY: by the contract.
    contain(|| drop(unsafe { take_body::<B>(arg) }));
}

/// # Safety
/// `value` is what the library gives the drop_result of a task that ran [`enter`] with output `T`.
pub(crate) unsafe extern "C" fn drop_result<T>(value: sys::fern_value) {
    let address = ptr::with_exposed_provenance::<T>(value as usize);
    // SAFETY: by the contract, it is the result or, for a wide one, its address.
    contain(|| drop(unsafe { if fits_word::<T>() { from_word(value) } else { address.read_unaligned() } }));
}
