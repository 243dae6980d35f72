use crate::error::{Result, check};
use crate::naming::name_after;
use crate::sys;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Joins `f` on a helper thread, where it may block. It may borrow, and its panic goes on in the caller.
///
/// It gives an error, and drops `f`, if the caller is cancelled or times out before `f` has begun.
///
/// ```
/// let path = std::path::Path::new("/");
/// assert!(fern_task::blocking(|| std::fs::metadata(path))??.is_dir());
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn blocking<F, T>(f: F) -> Result<T>
where
    F: FnOnce() -> T + Send,
    T: Send,
{
    unsafe extern "C" fn call<J: FnMut()>(job: *mut c_void) -> sys::fern_value {
        // SAFETY: the job's owner is parked until this returns.
        unsafe { (*job.cast::<J>())() };
        0
    }
    fn run<F, J: FnMut() + Send>(mut job: J) -> Result<()> {
        name_after::<F>(call::<J>);
        // SAFETY: the call joins, so the job outlives its use. The result may be null.
        check(unsafe { sys::fern_blocking(call::<J>, (&raw mut job).cast(), std::ptr::null_mut()) })
    }
    let (mut f, mut outcome) = (Some(f), None);
    run::<F, _>(|| outcome = f.take().map(|f| catch_unwind(AssertUnwindSafe(f))))?;
    Ok(outcome.expect("the job has run").unwrap_or_else(|payload| resume_unwind(payload)))
}
