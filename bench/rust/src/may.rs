//! The `may` crate, with a pool large enough to keep every stack. It has no bounded channel, so it
//! gets its fastest unbounded one.

mod workloads;

struct May;

impl workloads::Runtime for May {
    type Task = may::coroutine::JoinHandle<u64>;

    fn spawn(body: impl FnOnce() -> u64 + Send + 'static) -> Self::Task {
        may::go!(body)
    }

    fn join(task: Self::Task) -> u64 {
        task.join().unwrap()
    }

    fn yield_now() {
        may::coroutine::yield_now();
    }

    fn channel(_: usize) -> (impl Fn(u64) + Send + 'static, impl Fn() -> Option<u64> + Send + 'static) {
        let (sender, receiver) = may::sync::spsc::channel();
        (move |item| sender.send(item).unwrap(), move || receiver.recv().ok())
    }
}

fn main() {
    // It maps a stack at each spawn and runs breadth first, so skynet would pass vm.max_map_count.
    if std::env::args().nth(1).is_some_and(|workload| workload == "skynet") {
        std::process::exit(2);
    }
    may::config().set_workers(workloads::threads()).set_pool_capacity(11_000);
    workloads::run::<May>()
}
