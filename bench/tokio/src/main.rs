//! Runs the workloads on Tokio. bench/README.md gives the protocol.
mod echo;
mod features;
mod measure;
mod structured;
mod tasks;

use measure::{per_op, Stopwatch};
use tokio::runtime::Builder;

fn main() {
    let argument = |i| std::env::args().nth(i).expect("usage: WORKLOAD THREADS");
    let (workload, threads) = (argument(1), argument(2).parse().unwrap());

    let start = Stopwatch::start();
    let mut builder = match threads {
        1 => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    // Tokio is fastest with only the drivers that it needs.
    if workload.starts_with("time") || workload.starts_with("deadline") || workload == "idle" {
        builder.enable_time();
    }
    if workload.ends_with("_server") {
        builder.enable_io();
    }
    let runtime = builder.worker_threads(threads).build().unwrap();

    match workload.as_str() {
        "first_spawn" => {
            runtime.block_on(tasks::spawn_await(1));
            start.report(1e3, "µs")
        }
        "spawn_from_thread" => runtime.block_on(per_op(tasks::spawn_await, 1000)),
        _ => {
            let root = runtime.spawn(async move {
                tasks::run(&workload, threads as u64).await;
                echo::run(&workload).await;
                features::run(&workload).await;
                structured::run(&workload).await
            });
            runtime.block_on(root).unwrap()
        }
    }
    std::process::exit(2)
}
