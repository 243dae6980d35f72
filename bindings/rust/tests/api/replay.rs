use crate::FOREVER;
use fern_task::{Error, replay};
use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn an_hour_passes_at_once() {
    replay::run(1, || {
        let began = fern_task::now();
        assert_eq!(fern_task::timeout(HOUR, || fern_task::sleep(FOREVER)), Err(Error::TimedOut));
        let reactor = fern_task::step::Reactor::new();
        reactor.block_on(reactor.timer(HOUR)).unwrap().unwrap();
        assert_eq!(fern_task::now() - began, 2 * HOUR);
    });
    assert_eq!(replay::seed(), None);
}

fn story() -> String {
    let told = Mutex::new(String::new());
    fern_task::scope(|scope| {
        for name in ['a', 'b', 'c'] {
            let told = &told;
            scope.spawn(move || {
                fern_task::sleep(HOUR).unwrap();
                fern_task::blocking(|| told.lock().unwrap().push(name)).unwrap();
            });
        }
    });
    told.into_inner().unwrap()
}

#[test]
fn seeds_reach_every_order_and_repeat_it() {
    let stories = || Vec::from_iter((0..60).map(|seed| replay::run(seed, story)));
    let first = stories();
    assert_eq!(HashSet::<_>::from_iter(&first).len(), 6);
    assert_eq!(stories(), first);
}

#[test]
fn a_panic_ends_the_replay_and_its_tasks() {
    let drops = crate::Drops::default();
    let value = drops.value();
    let outcome = std::panic::catch_unwind(|| {
        replay::run(3, || {
            drop(fern_task::spawn(move || (fern_task::sleep(FOREVER), drop(value))));
            panic!("planted");
        })
    });
    assert!(outcome.is_err());
    assert_eq!((replay::seed(), drops.count()), (None, 1));
}
