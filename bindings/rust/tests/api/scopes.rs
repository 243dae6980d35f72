use crate::*;
use fern_task::*;

#[test]
fn a_forgotten_handle_is_still_joined() {
    let mut written = 0;
    scope(|s| std::mem::forget(s.spawn(|| written = sleep(MOMENT).map_or(0, |()| 1))));
    assert_eq!(written, 1);
}

#[test]
fn results_that_borrow_are_dropped_before_the_scope_ends() {
    let dropped = AtomicUsize::new(0);
    scope(|s| {
        for _ in 0..50 {
            s.spawn(|| {
                s.spawn(|| OnDrop(|| _ = sleep(MOMENT).map(|()| dropped.fetch_add(1, SeqCst))));
            });
        }
    });
    assert_eq!(dropped.into_inner(), 50);
}

#[test]
fn a_panic_cancels_and_joins_the_others_then_goes_on() {
    for in_opener in [false, true] {
        let mut sibling = None;
        let payload = panic_of(|| {
            scope(|s| {
                s.spawn_local(|| sibling = Some((sleep(FOREVER), std::thread::panicking())));
                if in_opener { fail("broken") } else { drop(s.spawn(|| fail::<()>("broken"))) }
            })
        });
        assert_eq!((payload, sibling), ("broken", Some((Err(Error::Cancelled), false))));
    }
}

#[test]
fn a_panic_that_a_join_takes_goes_no_further() {
    assert!(scope(|s| s.spawn(|| fail::<()>("taken")).join().unwrap_err().is_panic()));
}

#[test]
fn a_cancelled_opener_still_joins() {
    let opener = spawn(|| {
        let mut cleaned = Err(Error::Closed);
        scope(|s| drop(s.spawn(|| cleaned = sleep(FOREVER).or_else(|_| shield(|| sleep(MOMENT))))));
        cleaned
    });
    sleep(MOMENT).unwrap();
    opener.cancel();
    assert_eq!(opener.join().unwrap(), Ok(()));
}

#[test]
fn a_limit_holds_and_a_spawn_past_it_can_time_out() {
    let drops = Drops::default();
    scope_with_limit(1, |s| {
        s.spawn(|| sleep(FOREVER));
        let value = drops.value();
        let refused = timeout(MOMENT, || s.spawn(move || value));
        assert_eq!((refused.is_alive(), drops.count()), (false, 1));
        assert_eq!(refused.join().unwrap_err().into_panic().unwrap_err(), Error::TimedOut);
        s.cancel();
    });
}
