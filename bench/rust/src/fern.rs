//! fern-task, through the crate's safe API.

mod workloads;

struct Fern;

impl workloads::Runtime for Fern {
    type Task = fern_task::JoinHandle<u64>;

    fn spawn(body: impl FnOnce() -> u64 + Send + 'static) -> Self::Task {
        fern_task::spawn(body)
    }

    fn join(task: Self::Task) -> u64 {
        task.join().unwrap()
    }

    fn yield_now() {
        fern_task::yield_now().unwrap();
    }

    fn channel(capacity: usize) -> (impl Fn(u64) + Send + 'static, impl Fn() -> Option<u64> + Send + 'static) {
        let (sender, receiver) = fern_task::sync_channel(capacity);
        (move |item| sender.send(item).unwrap(), move || receiver.recv().ok())
    }
}

fn main() {
    let threads = workloads::threads();
    fern_task::runtime::set_carriers(if threads == 1 { 0 } else { threads }).unwrap();
    workloads::run::<Fern>()
}
