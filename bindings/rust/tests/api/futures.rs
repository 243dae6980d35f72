use crate::*;
use fern_task::step::*;
use fern_task::*;
use std::pin::Pin;
use std::task::{Context, Waker};

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().build().unwrap()
}

#[test]
fn tokio_goes_on_while_it_awaits_tasks() {
    let (releases, tasks): (Vec<_>, Vec<_>) = (0..600)
        .map(|_| {
            let (release, released) = tokio::sync::oneshot::channel();
            (release, spawn(|| block_on(released).unwrap().unwrap()))
        })
        .unzip();
    runtime().block_on(async {
        let awaiting = Vec::from_iter(tasks.into_iter().map(tokio::spawn));
        // The tasks can end only if Tokio's one thread gets here after it has polled their handles.
        tokio::spawn(async { releases.into_iter().zip(0..).for_each(|(release, n)| release.send(n).unwrap()) });
        for (task, n) in awaiting.into_iter().zip(0..) {
            assert_eq!(task.await.unwrap().unwrap(), n);
        }
    });
}

#[test]
fn tokio_gets_a_panic_as_an_error() {
    assert!(runtime().block_on(spawn(|| fail::<()>("awaited"))).unwrap_err().is_panic());
}

#[test]
fn a_handle_dropped_after_a_poll_drops_its_result_once() {
    let (drops, (release, released)) = (Drops::default(), channel::<()>());
    let value = drops.value();
    let mut task = spawn(move || (released.recv(), value));
    assert!(Pin::new(&mut task).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    drop((task, release));
    drops.reaches(1);
}

#[test]
fn no_wake_up_from_another_thread_is_lost() {
    let ((ask, asked), (answer, mut answered)) = (std::sync::mpsc::channel(), tokio::sync::mpsc::unbounded_channel());
    std::thread::spawn(move || asked.iter().try_for_each(|n: u32| answer.send(n)));
    let mut converse = async || {
        for n in 0..300 {
            ask.send(n).unwrap();
            assert_eq!(answered.recv().await, Some(n));
        }
    };
    block_on(converse()).unwrap();
    Reactor::new().block_on(converse()).unwrap();
}

#[test]
fn a_task_awaits_local_tasks_and_obeys_its_deadline() {
    assert_eq!(block_on(spawn_local(|| sleep(MOMENT))).unwrap().unwrap(), Ok(()));
    assert_eq!(timeout(MOMENT, || block_on(std::future::pending::<()>())), Err(Error::TimedOut));
}
