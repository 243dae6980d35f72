use crate::*;
use fern_task::sync::*;
use fern_task::*;

#[test]
fn a_mutex_excludes_across_waits() {
    let count = Mutex::new(0);
    let add = || {
        for _ in 0..100 {
            let mut guard = count.lock().unwrap();
            let before = *guard;
            yield_now().unwrap();
            *guard = before + 1;
        }
    };
    scope(|s| (0..8).for_each(|_| drop(s.spawn(add))));
    assert_eq!(count.into_inner(), 800);
}

#[test]
fn a_guard_that_outlives_its_task_is_never_joined_by_a_second() {
    static VALUE: Mutex<u8> = Mutex::new(0);
    let escaped: &mut u8 = spawn(|| &mut **Box::leak(Box::new(VALUE.lock().unwrap()))).join().unwrap();
    assert!(VALUE.lock().is_err() && VALUE.try_lock().is_err());
    assert_eq!(*escaped, 0);
}

#[test]
fn a_panic_or_a_failed_wait_leaves_the_mutex_usable() {
    let (value, changed) = (Mutex::new(0), Condvar::new());
    panic_of(|| (value.lock(), fail::<()>("held")));
    let guard = value.lock().unwrap();
    assert_eq!(timeout(MOMENT, || changed.wait(guard)).unwrap_err(), Error::TimedOut);
    assert!(value.try_lock().is_ok());
}

#[test]
fn a_semaphore_bounds_its_holders() {
    let (slots, inside) = (Semaphore::new(2), AtomicUsize::new(0));
    let visit = || {
        let _permit = slots.acquire().unwrap();
        assert!(inside.fetch_add(1, SeqCst) < 2);
        sleep(MOMENT).unwrap();
        inside.fetch_sub(1, SeqCst);
    };
    scope(|s| (0..8).for_each(|_| drop(s.spawn(visit))));
}
