//! The task workloads, for any runtime whose tasks have stacks. bench/README.md gives the protocol.

#[expect(dead_code, reason = "it serves more workloads than these")]
#[rustfmt::skip]
#[path = "../../tokio/src/measure.rs"]
pub mod measure;

use measure::{MILLION, TEXT, WIDE, per_op, second_pass, sum_below};
use std::ops::DerefMut;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

pub trait Runtime: 'static {
    type Task<T>;
    type Mutex: Default + Send + Sync;
    fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Self::Task<T>;
    fn join<T>(task: Self::Task<T>) -> T;
    /// Joins the first task, from the main thread.
    fn join_root(task: Self::Task<()>) {
        Self::join(task)
    }
    /// Runs each body as a task of one scope.
    fn scope(bodies: impl Iterator<Item = impl FnOnce() + Send>);
    fn lock(mutex: &Self::Mutex) -> impl DerefMut<Target = u64>;
    fn yield_now();
    /// The send and the receive of a channel. The receive gives None once the send has been dropped.
    fn channel<T: Send + 'static>(
        capacity: usize,
    ) -> (impl Fn(T) + Send + 'static, impl Fn() -> Option<T> + Send + 'static);
    /// Runs a workload that is written for this runtime alone, if it has one of that name.
    async fn run_own(workload: &str);
}

pub fn threads() -> usize {
    std::env::args().nth(2).expect("usage: WORKLOAD THREADS").parse().unwrap()
}

pub fn run<R: Runtime>() -> ! {
    R::join_root(R::spawn(|| {
        // The timing is shared with Tokio's program, so it is async, though here it never has to wait.
        let _ = pin!(measure::<R>()).poll(&mut Context::from_waker(Waker::noop()));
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
        "pipeline_strings" => per_op(async |n| pipeline_strings::<R>(n), 10_000).await,
        "pipeline_4k" => per_op(async |n| pipeline_4k::<R>(n), 10_000).await,
        "spawn_string" => per_op(async |n| spawn_string::<R>(n), 10_000).await,
        "scope" => per_op(async |n| scope::<R>(n), 10_000).await,
        "mutex_free" => per_op(async |n| mutex_free::<R>(n), 10_000).await,
        "mutex_contended" => per_op(async |n| mutex_contended::<R>(n), 10_000).await,
        other => R::run_own(other).await,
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
    let (pong, ponged) = R::channel(1);
    round_trips::<R>(n, pong, || ponged().unwrap());
}

/// Asks a task n questions. It answers with `pong`, and `ponged` receives that.
pub fn round_trips<R: Runtime>(n: u64, pong: impl Fn(u64) + Send + 'static, ponged: impl Fn() -> u64) {
    let (ping, pinged) = R::channel::<u64>(1);
    R::spawn(move || std::iter::from_fn(pinged).for_each(|value| pong(value + 1)));
    let mut value = 0;
    for _ in 0..n {
        ping(value);
        value = ponged();
    }
    assert_eq!(value, n);
}

fn pipeline<R: Runtime>(n: u64) {
    let (send, receive) = R::channel(1024);
    R::spawn(move || (0..n).for_each(send));
    assert_eq!(std::iter::from_fn(receive).sum::<u64>(), sum_below(n));
}

fn pipeline_strings<R: Runtime>(n: u64) {
    let (send, receive) = R::channel(1024);
    R::spawn(move || (0..n).for_each(|_| send(String::from(TEXT))));
    (0..n).for_each(|_| assert_eq!(receive().unwrap(), TEXT));
}

fn pipeline_4k<R: Runtime>(n: u64) {
    let (send, receive) = R::channel(64);
    R::spawn(move || {
        let mut page = [0; 512];
        for i in 0..n {
            page[511] = i;
            send(page);
        }
    });
    (0..n).for_each(|i| assert!(receive().unwrap()[511] == i));
}

fn spawn_string<R: Runtime>(n: u64) {
    let text = Arc::<str>::from(TEXT);
    for _ in 0..n {
        let text = text.clone();
        assert_eq!(R::join(R::spawn(move || String::from(&*text))), TEXT);
    }
}

fn scope<R: Runtime>(n: u64) {
    let mut counts = [0; 10];
    for _ in 0..n / 10 {
        R::scope(counts.iter_mut().map(|count| move || *count += 1));
    }
    assert_eq!(counts, [n / 10; 10]);
}

fn mutex_free<R: Runtime>(n: u64) {
    let count = R::Mutex::default();
    (0..n).for_each(|_| *R::lock(&count) += 1);
    assert_eq!(*R::lock(&count), n);
}

fn mutex_contended<R: Runtime>(n: u64) {
    let count = R::Mutex::default();
    let body = || {
        for _ in 0..n / 8 {
            let mut count = R::lock(&count);
            R::yield_now();
            *count += 1;
        }
    };
    R::scope([body; 8].into_iter());
    assert_eq!(*R::lock(&count), n);
}
