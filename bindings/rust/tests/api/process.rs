//! Tests that end their process, or limit it. Each runs itself again as a child.

use crate::*;
use fern_task::*;
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

/// Gives the child's status and its standard error.
fn in_child(body: impl FnOnce()) -> (ExitStatus, String) {
    if std::env::var_os("FERN_TEST_CHILD").is_some() {
        body();
        std::process::exit(0);
    }
    let mut child = Command::new("sh");
    child.args(["-c", "ulimit -c 0; ulimit -v 1000000; exec \"$@\"", "sh"]).arg(std::env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    let output = child.env("FERN_TEST_CHILD", "1").env("MALLOC_ARENA_MAX", "1").output().unwrap();
    (output.status, String::from_utf8(output.stderr).unwrap())
}

fn descend(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(descend(depth + 1)) + 1 }
}

fn assert_stops_with((status, stderr): (ExitStatus, String), words: &[&str]) {
    assert!(status.signal().is_some() && words.iter().all(|word| stderr.contains(word)), "{status}: {stderr}");
}

#[test]
fn an_overflow_names_the_task() {
    let child = in_child(|| _ = Builder::new().name("resize").spawn(|| descend(0)).unwrap().wait());
    assert_stops_with(child, &["task \"resize\"", "overflowed its 1 MiB stack"]);
}

#[test]
fn a_task_with_no_name_is_called_after_its_closure() {
    let child = in_child(|| _ = spawn(|| descend(0)).wait());
    assert_stops_with(child, &["task api::process::a_task_with_no_name_is_called_after_its_closure::{{closure}}"]);
}

#[test]
fn so_does_one_large_frame_on_a_thread_of_rusts() {
    let large = || black_box(&[0u8; 1 << 20].map(black_box))[0];
    let child = in_child(|| _ = Builder::new().name("large").stack_size(64 << 10).spawn_local(large).unwrap().join());
    assert_stops_with(child, &["task \"large\"", "overflowed its 64 KiB stack"]);
}

#[test]
fn an_overflow_of_a_thread_is_still_reported_by_rust() {
    let child = in_child(|| _ = descend(spawn_local(|| 0).join().unwrap()));
    assert_stops_with(child, &["has overflowed its stack"]);
}

#[test]
fn exit_does_not_wait_for_a_task_that_ignores_cancellation() {
    let (status, stderr) = in_child(|| {
        spawn_local(|| shield(|| sleep(FOREVER)));
        yield_now().unwrap();
        std::process::exit(7)
    });
    assert_eq!(status.code(), Some(7), "{stderr}");
}

#[test]
fn a_task_that_gets_no_stack_drops_its_closure_and_says_so() {
    let (status, stderr) = in_child(|| {
        let (drops, huge) = (Drops::default(), || Builder::new().stack_size(1 << 30));
        let [shared, scoped, local] = [(); 3].map(|()| drops.value());
        assert!(!huge().spawn(move || drop(shared)).unwrap().join().unwrap_err().is_panic());
        let spawning = || scope(|s| drop(huge().spawn_scoped(s, move || drop(scoped))));
        assert!(std::panic::catch_unwind(spawning).is_err());
        assert_eq!(drops.count(), 2);

        // A closure that is not Send must not be dropped by the thread that has the handle.
        let local = std::rc::Rc::new(local);
        let task = huge().spawn_local(move || drop(local)).unwrap();
        task.wait().unwrap();
        std::thread::spawn(|| task.join().unwrap_err()).join().unwrap();
        assert_eq!(drops.count(), 2);
    });
    assert!(status.success(), "{stderr}");
}
