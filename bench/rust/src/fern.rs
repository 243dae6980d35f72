//! fern-task, through the crate's safe API.

mod workloads;

use fern_task::sync::Mutex;
use std::ops::DerefMut;
use std::time::Duration;
use workloads::{measure::per_op, round_trips};

struct Fern;

impl workloads::Runtime for Fern {
    type Task<T> = fern_task::JoinHandle<T>;
    type Mutex = Mutex<u64>;

    fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Self::Task<T> {
        fern_task::spawn(body)
    }

    fn join<T>(task: Self::Task<T>) -> T {
        task.join().unwrap()
    }

    /// A join would run the body on this thread, which with a pool is one thread too many.
    fn join_root(task: Self::Task<()>) {
        if workloads::threads() > 1 {
            task.wait().unwrap();
        }
        Self::join(task);
    }

    fn scope(bodies: impl Iterator<Item = impl FnOnce() + Send>) {
        fern_task::scope(|scope| bodies.for_each(|body| drop(scope.spawn(body))));
    }

    fn lock(mutex: &Mutex<u64>) -> impl DerefMut<Target = u64> {
        mutex.lock().unwrap()
    }

    fn yield_now() {
        fern_task::yield_now().unwrap();
    }

    fn channel<T: Send + 'static>(
        capacity: usize,
    ) -> (impl Fn(T) + Send + 'static, impl Fn() -> Option<T> + Send + 'static) {
        let (sender, receiver) = fern_task::sync_channel(capacity);
        (move |item| sender.send(item).unwrap(), move || receiver.recv().ok())
    }

    async fn run_own(workload: &str) {
        match workload {
            "timeout_waiting" => per_op(async |n| timeout_waiting(n), 10_000).await,
            "choose_waiting" => per_op(async |n| choose_waiting(n), 10_000).await,
            "blocking" => {
                per_op(async |n| (0..n).for_each(|i| assert_eq!(fern_task::blocking(|| i), Ok(i))), 100).await
            }
            _ => {}
        }
    }
}

fn timeout_waiting(n: u64) {
    let (answer, answers) = fern_task::sync_channel(1);
    let receive = || fern_task::timeout(Duration::from_secs(1), || answers.recv()).unwrap();
    round_trips::<Fern>(n, move |value| answer.send(value).unwrap(), receive);
}

fn choose_waiting(n: u64) {
    let ((answer, answers), (_kept_open, silent)) = (fern_task::sync_channel(1), fern_task::sync_channel(1));
    let receive = || fern_task::select!(value = silent.receiving() => value, value = answers.receiving() => value);
    round_trips::<Fern>(n, move |value| answer.send(value).unwrap(), || receive().unwrap().unwrap());
}

fn main() {
    let threads = workloads::threads();
    fern_task::runtime::set_carriers(if threads == 1 { 0 } else { threads }).unwrap();
    workloads::run::<Fern>()
}
