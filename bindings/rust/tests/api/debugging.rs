use crate::{FOREVER, MOMENT};
use fern_task::runtime::{counters, dump, dump_on_signal};
use fern_task::sync::Mutex;
use fern_task::{sleep, spawn};
use std::io::{self, ErrorKind};
use std::sync::Arc;

#[inline(never)]
fn waits_for_its_dump() {
    sleep(FOREVER).unwrap_err();
}

#[test]
fn a_dump_shows_where_a_task_waits() {
    let task = spawn(waits_for_its_dump);
    let text = loop {
        match dump().unwrap() {
            text if text.lines().any(|line| line.contains("waits_for_its_dump (#") && line.contains("sleeps")) => {
                break text;
            }
            _ => sleep(MOMENT).unwrap(),
        }
    };
    assert!(text.lines().any(|line| line.contains("waits_for_its_dump") && line.contains("(debugging.rs:")), "{text}");
    assert!(counters().unwrap().stacks >= 1);
    task.cancel();
    task.join().unwrap();
    assert_eq!(io::Error::from(dump_on_signal(9).unwrap_err()).kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_cycle_fails_a_lock() {
    let mutex = Arc::new(Mutex::new(()));
    let (_guard, shared) = (mutex.lock().unwrap(), mutex.clone());
    let error = fern_task::spawn_local(move || shared.lock().map(drop)).join().unwrap().unwrap_err();
    assert_eq!(io::Error::from(error).kind(), ErrorKind::Deadlock);
}
