//! The task workloads, for any runtime whose tasks have stacks. bench/README.md gives the protocol.

#[expect(dead_code, reason = "it serves more workloads than these")]
#[rustfmt::skip]
#[path = "../../tokio/src/measure.rs"]
mod measure;

use measure::{MILLION, WIDE, per_op, second_pass, sum_below};
use std::pin::pin;
use std::task::{Context, Waker};

pub trait Runtime: 'static {
    type Task;
    fn spawn(body: impl FnOnce() -> u64 + Send + 'static) -> Self::Task;
    fn join(task: Self::Task) -> u64;
    fn yield_now();
    /// The send and the receive of a channel. The receive gives None once the send has been dropped.
    fn channel(capacity: usize) -> (impl Fn(u64) + Send + 'static, impl Fn() -> Option<u64> + Send + 'static);
}

pub fn threads() -> usize {
    std::env::args().nth(2).expect("usage: WORKLOAD THREADS").parse().unwrap()
}

pub fn run<R: Runtime>() -> ! {
    R::join(R::spawn(|| {
        // The timing is shared with Tokio's program, so it is async, though here it never has to wait.
        let _ = pin!(measure::<R>()).poll(&mut Context::from_waker(Waker::noop()));
        0
    }));
    std::process::exit(2)
}

async fn measure<R: Runtime>() {
    match std::env::args().nth(1).unwrap().as_str() {
        "yield2" => per_op(async |n| yield_among::<R>(2, n), 100_000).await,
        "yield1000" => per_op(async |n| yield_among::<R>(1000, n), 100_000).await,
        "spawn_await" => per_op(async |n| spawn_await::<R>(n), 10_000).await,
        "fanout" => per_op(async |n| fanout::<R>(n), WIDE).await,
        "pingpong" => per_op(async |n| pingpong::<R>(n), 1000).await,
        "pipeline" => per_op(async |n| pipeline::<R>(n), 100_000).await,
        "skynet" => second_pass(async || assert_eq!(skynet::<R>(0, MILLION), sum_below(MILLION)), 1e6, "ms").await,
        _ => {}
    }
}

/// Runs body(0) to body(n - 1), a task each, and sums the results.
fn run_all<R: Runtime>(n: u64, body: impl Fn(u64) -> u64 + Copy + Send + 'static) -> u64 {
    let tasks = Vec::from_iter((0..n).map(|i| R::spawn(move || body(i))));
    tasks.into_iter().map(R::join).sum()
}

fn yield_among<R: Runtime>(width: u64, n: u64) {
    let body = move |_| (0..n / width).map(|_| R::yield_now()).map(|()| 1).sum();
    assert_eq!(run_all::<R>(width, body), n);
}

fn spawn_await<R: Runtime>(n: u64) {
    assert_eq!((0..n).map(|i| R::join(R::spawn(move || i))).sum::<u64>(), sum_below(n));
}

fn fanout<R: Runtime>(n: u64) {
    for _ in 0..n / WIDE {
        assert_eq!(run_all::<R>(WIDE, |i| i), sum_below(WIDE));
    }
}

fn skynet<R: Runtime>(first: u64, size: u64) -> u64 {
    let step = size / 10;
    run_all::<R>(10, move |i| if step == 1 { first + i } else { skynet::<R>(first + i * step, step) })
}

fn pingpong<R: Runtime>(n: u64) {
    let ((ping, pinged), (pong, ponged)) = (R::channel(1), R::channel(1));
    R::spawn(move || {
        std::iter::from_fn(pinged).for_each(|value| pong(value + 1));
        0
    });
    let mut value = 0;
    for _ in 0..n {
        ping(value);
        value = ponged().unwrap();
    }
    assert_eq!(value, n);
}

fn pipeline<R: Runtime>(n: u64) {
    let (send, receive) = R::channel(1024);
    R::spawn(move || {
        (0..n).for_each(send);
        0
    });
    assert_eq!(std::iter::from_fn(receive).sum::<u64>(), sum_below(n));
}
