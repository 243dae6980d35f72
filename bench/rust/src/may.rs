//! The `may` crate, with a pool large enough to keep every stack. It has no bounded channel, so it
//! gets its fastest unbounded one.

mod workloads;

use may::sync::Mutex;
use std::ops::DerefMut;
use std::time::Duration;
use workloads::{measure::per_op, round_trips};

struct May;

impl workloads::Runtime for May {
    type Task<T> = may::coroutine::JoinHandle<T>;
    type Mutex = Mutex<u64>;

    fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Self::Task<T> {
        may::go!(body)
    }

    fn join<T>(task: Self::Task<T>) -> T {
        task.join().unwrap()
    }

    fn scope(bodies: impl Iterator<Item = impl FnOnce() + Send>) {
        may::coroutine::scope(|scope| bodies.for_each(|body| drop(may::go!(scope, body))));
    }

    fn lock(mutex: &Mutex<u64>) -> impl DerefMut<Target = u64> {
        mutex.lock().unwrap()
    }

    fn yield_now() {
        may::coroutine::yield_now();
    }

    fn channel<T: Send + 'static>(_: usize) -> (impl Fn(T) + Send + 'static, impl Fn() -> Option<T> + Send + 'static) {
        let (sender, receiver) = may::sync::spsc::channel();
        (move |item| sender.send(item).unwrap(), move || receiver.recv().ok())
    }

    /// It has no helper threads, and its select! starts a coroutine for each arm.
    async fn run_own(workload: &str) {
        if workload == "timeout_waiting" {
            per_op(async |n| timeout_waiting(n), 1000).await;
        }
    }
}

fn timeout_waiting(n: u64) {
    let (answer, answers) = may::sync::mpsc::channel();
    let receive = || answers.recv_timeout(Duration::from_secs(1)).unwrap();
    round_trips::<May>(n, move |value| answer.send(value).unwrap(), receive);
}

fn main() {
    // It maps a stack at each spawn and runs breadth first, so skynet would pass vm.max_map_count.
    if std::env::args().nth(1).is_some_and(|workload| workload == "skynet") {
        std::process::exit(2);
    }
    may::config().set_workers(workloads::threads()).set_pool_capacity(11_000);
    workloads::run::<May>()
}
