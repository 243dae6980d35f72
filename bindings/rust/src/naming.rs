//! The library calls a task with no name after its function, which for a closure is a thunk of this crate's.

use crate::sys;
use std::any::type_name;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Thunks that the library has been told of. One that is displaced is told again, which does no harm.
static TOLD: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; 1024];

/// Has the tasks that run `thunk` called after the closure `F`.
#[inline(always)]
pub(crate) fn name_after<F>(thunk: sys::fern_task_fn) {
    let told = &TOLD[thunk as usize / 16 % TOLD.len()];
    if told.load(Ordering::Acquire) != thunk as usize {
        tell(thunk, type_name::<F>(), told);
    }
}

#[cold]
fn tell(thunk: sys::fern_task_fn, name: &str, told: &AtomicUsize) {
    // SAFETY: the name is that many bytes, and is copied.
    if unsafe { sys::fern_name_function(thunk, name.as_ptr().cast(), name.len()) } == 0 {
        told.store(thunk as usize, Ordering::Release);
    }
}
