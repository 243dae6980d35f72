//! Ends a thread's tasks before its thread-locals are destroyed.
//!
//! A parked task may hold a reference from `LocalKey::with`. The library ends such tasks in a pthread
//! key's destructor, but by then glibc has destroyed the thread-locals. It does so newest first, so
//! no destructor of ours could be sure to precede them. Hence this module stands between std and
//! glibc's `__cxa_thread_atexit_impl`, and puts the drain in front of every destructor.

use crate::sys;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

type Destructor = unsafe extern "C" fn(*mut c_void);
type Register = unsafe extern "C" fn(Destructor, *mut c_void, *mut c_void) -> c_int;
type Entry = (Destructor, *mut c_void);

const RTLD_NEXT: *mut c_void = -1isize as *mut c_void;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn backtrace(addresses: *mut *mut c_void, capacity: c_int) -> c_int;
    fn _Unwind_FindEnclosingFunction(address: *mut c_void) -> *mut c_void;
}

/// `used` makes the linker take this module's object, and with it the symbol below.
#[used]
static GLIBC: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

macro_rules! interpose {
    ($jump:literal) => {
        // Weak as in std's declaration, which LTO merges with it. Protected, so that a shared
        // object's own calls come here too.
        std::arch::global_asm!(
            ".weak __cxa_thread_atexit_impl",
            ".protected __cxa_thread_atexit_impl",
            ".type __cxa_thread_atexit_impl, %function",
            ".p2align 2",
            "__cxa_thread_atexit_impl:",
            $jump,
            sym register,
        );
    };
}
#[cfg(target_arch = "x86_64")]
interpose!("jmp {}");
#[cfg(target_arch = "aarch64")]
interpose!("b {}");

unsafe extern "C" fn register(destructor: Destructor, value: *mut c_void, library: *mut c_void) -> c_int {
    // SAFETY: the symbol is glibc's, with this type. The entry is written once allocated; the global
    // allocator is avoided because it may itself be registering a thread-local.
    unsafe {
        if GLIBC.load(Relaxed).is_null() {
            GLIBC.store(dlsym(RTLD_NEXT, c"__cxa_thread_atexit_impl".as_ptr()), Relaxed);
        }
        let glibc = std::mem::transmute::<*mut c_void, Option<Register>>(GLIBC.load(Relaxed));
        let entry = System.alloc(Layout::new::<Entry>()).cast::<Entry>();
        let Some(glibc) = glibc.filter(|_| !entry.is_null()) else { std::process::abort() };
        entry.write((destructor, value));
        glibc(destroy, entry.cast(), library)
    }
}

unsafe extern "C" fn destroy(entry: *mut c_void) {
    if sys::fern_thread_tasks() > 0 && !is_in_exit() {
        sys::fern_thread_drain();
    }
    // SAFETY: glibc hands back the entry that `register` made, once.
    unsafe {
        let (destructor, value) = entry.cast::<Entry>().read();
        System.dealloc(entry.cast(), Layout::new::<Entry>());
        // Tasks remain only if the process is ending, where std does not promise destructors.
        if sys::fern_thread_tasks() == 0 {
            destructor(value);
        }
    }
}

/// `exit` destroys its thread's thread-locals too, and must not wait for tasks. Only the stack tells.
fn is_in_exit() -> bool {
    let mut callers = [std::ptr::null_mut(); 16];
    // SAFETY: the array has the stated capacity, and the other calls only look addresses up.
    unsafe {
        let count = backtrace(callers.as_mut_ptr(), callers.len() as c_int);
        let exit = dlsym(RTLD_NEXT, c"exit".as_ptr());
        callers[..count as usize].iter().any(|&caller| _Unwind_FindEnclosingFunction(caller) == exit)
    }
}
