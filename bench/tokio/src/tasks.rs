//! The task workloads. Tokio has no channel with several receivers, so those use async-channel.
use crate::measure::*;
use std::future::Future;
use std::hint::black_box;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, Notify};
use tokio::task::yield_now;
use tokio::{spawn, time::sleep};

/// Returns only if the workload is none of these.
pub async fn run(workload: &str, threads: u64) {
    match workload {
        "yield2" => per_op(|n| yield_among(2, n), 100_000).await,
        "yield1000" => per_op(|n| yield_among(1000, n), 100_000).await,
        "spawn_await" => per_op(spawn_await, 10_000).await,
        "deep_stack" => per_op(deep_stack, 100).await,
        "fanout" => per_op(|n| fanout(WIDE, n), WIDE).await,
        "fanout10" => per_op(|n| fanout(10, n), WIDE).await,
        "fanout1m" => second_pass(|| fanout(MILLION, MILLION), 1e6, "ns").await,
        "cold_fanout" => {
            let start = Stopwatch::start();
            fanout(WIDE, WIDE).await;
            start.report(WIDE as f64, "ns")
        }
        "skynet" => {
            let pass = || async { assert_eq!(skynet(0, MILLION).await, sum_below(MILLION)) };
            second_pass(pass, 1e6, "ms").await
        }
        "pingpong" => per_op(pingpong, 1000).await,
        "pipeline" => per_op(|n| pipeline::<_, 1>(n, 1024, |i| i), 100_000).await,
        "pairs" => per_op(|n| run_all(1000, move |_| pingpong(n / 1000)), 100_000).await,
        "pipeline_cap1" => per_op(|n| pipeline::<_, 1>(n, 1, |i| i), 1000).await,
        "pipeline_cap16" => per_op(|n| pipeline::<_, 1>(n, 16, |i| i), 10_000).await,
        "pipeline_1b" => per_op(|n| pipeline::<_, 1>(n, 1024, |i| i as u8), 100_000).await,
        "pipeline_4k" => per_op(|n| pipeline::<_, 512>(n, 64, |i| i), 10_000).await,
        "channel_4x4" => per_op(channel_4x4, 100_000).await,
        "uneven_jobs" => second_pass(uneven_jobs, 1e6, "ms").await,
        "worker_per_cpu" => second_pass(|| worker_per_cpu(threads), 1e6, "ms").await,
        "timers" => {
            timers().await;
            let start = cpu_nanos();
            timers().await;
            report((cpu_nanos() - start) / MANY as f64, "CPU-ns")
        }
        "timer_lateness" => timer_lateness().await,
        "wake_from_idle" => wake_from_idle().await,
        "idle" => {
            fanout(WIDE, WIDE).await;
            sleep(Duration::from_millis(50)).await;
            let start = cpu_nanos();
            sleep(Duration::from_millis(250)).await;
            report((cpu_nanos() - start) * 4.0 / 1e3, "CPU-µs/s")
        }
        "parked" => parked().await,
        _ => {}
    }
}

/// Runs body(0) to body(n - 1), a task each, and sums the results.
pub async fn run_all<F>(n: u64, body: impl Fn(u64) -> F) -> u64
where
    F: Future<Output = u64> + Send + 'static,
{
    let handles: Vec<_> = (0..n).map(|i| spawn(body(i))).collect();
    let mut sum = 0;
    for handle in handles {
        sum += handle.await.unwrap()
    }
    sum
}

async fn yield_among(width: u64, n: u64) {
    let body = move |_| async move {
        let mut count = 0;
        for _ in 0..n / width {
            count += 1;
            yield_now().await
        }
        count
    };
    assert_eq!(run_all(width, body).await, n);
}

pub async fn spawn_await(n: u64) {
    let mut sum = 0;
    for i in 0..n {
        sum += spawn(async move { i }).await.unwrap()
    }
    assert_eq!(sum, sum_below(n));
}

#[inline(never)]
fn descend(kib: u64) -> u64 {
    let frame = std::mem::MaybeUninit::<[u8; 1000]>::uninit();
    let below = if kib > 1 { descend(kib - 1) } else { 0 };
    black_box(&frame);
    below + 1
}

async fn deep_stack(n: u64) {
    for _ in 0..n {
        assert_eq!(spawn(async { descend(black_box(48)) }).await.unwrap(), 48)
    }
}

async fn fanout(width: u64, n: u64) {
    for _ in 0..n / width {
        assert_eq!(run_all(width, |i| async move { i }).await, sum_below(width))
    }
}

fn skynet(first: u64, size: u64) -> Pin<Box<dyn Future<Output = u64> + Send>> {
    let step = size / 10;
    Box::pin(run_all(10, move |i| async move {
        match step {
            1 => first + i,
            _ => skynet(first + i * step, step).await,
        }
    }))
}

async fn pingpong(n: u64) -> u64 {
    let ((ping, mut pinged), (pong, mut ponged)) = (mpsc::channel::<u64>(1), mpsc::channel(1));
    spawn(async move {
        while let Some(value) = pinged.recv().await {
            pong.send(value + 1).await.unwrap()
        }
    });
    let mut value = 0;
    for _ in 0..n {
        ping.send(value).await.unwrap();
        value = ponged.recv().await.unwrap()
    }
    assert_eq!(value, n);
    value
}

/// A channel to which a task sends item(0) to item(n - 1).
pub fn start_producing<T: Send + 'static>(
    n: u64,
    capacity: usize,
    mut item: impl FnMut(u64) -> T + Send + 'static,
) -> mpsc::Receiver<T> {
    let (sender, receiver) = mpsc::channel(capacity);
    spawn(async move {
        for i in 0..n {
            assert!(sender.send(item(i)).await.is_ok())
        }
    });
    receiver
}

async fn pipeline<T, const PARTS: usize>(
    n: u64,
    capacity: usize,
    part: impl Fn(u64) -> T + Copy + Send + 'static,
) where
    T: Copy + PartialEq + Send + 'static,
{
    let mut item = [part(0); PARTS];
    let mut receiver = start_producing(n, capacity, move |i| {
        item[PARTS - 1] = part(i);
        item
    });
    for i in 0..n {
        assert!(receiver.recv().await.unwrap()[PARTS - 1] == part(i))
    }
}

async fn channel_4x4(n: u64) {
    let channel = async_channel::bounded(1024);
    let body = |role| {
        let (sender, receiver) = channel.clone();
        async move {
            let mut sum = 0;
            for i in 0..n / 4 {
                match role % 2 {
                    1 => sender.send(i).await.unwrap(),
                    _ => sum += receiver.recv().await.unwrap(),
                }
            }
            sum
        }
    };
    assert_eq!(run_all(8, body).await, 4 * sum_below(n / 4));
}

const JOBS: u64 = 400;

/// As in c/jobs.h. Gives 1.
fn do_job(job: u64) -> u64 {
    let mut x = 1u64;
    for _ in 0..4000 * (1 + job * 7919 % 64) {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    black_box(x).min(1)
}

async fn uneven_jobs() {
    assert_eq!(run_all(JOBS, |job| async move { do_job(job) }).await, JOBS)
}

async fn worker_per_cpu(threads: u64) {
    let (sender, receiver) = async_channel::bounded(1024);
    let workers = spawn(run_all(threads, move |_| {
        let receiver = receiver.clone();
        async move {
            let mut done = 0;
            while let Ok(job) = receiver.recv().await {
                done += do_job(job)
            }
            done
        }
    }));
    yield_now().await;
    for job in 0..JOBS {
        sender.send(job).await.unwrap()
    }
    drop(sender);
    assert_eq!(workers.await.unwrap(), JOBS)
}

async fn timers() {
    let body = |i| async move {
        sleep(Duration::from_millis(1 + i % 10)).await;
        1
    };
    assert_eq!(run_all(MANY, body).await, MANY)
}

async fn timer_lateness() {
    let mut late = Vec::new();
    for _ in 0..SAMPLES {
        let (start, duration) = (Instant::now(), Duration::from_millis(1));
        sleep(duration).await;
        late.push(start.elapsed() - duration)
    }
    report_median(late)
}

async fn wake_from_idle() {
    let (sender, mut receiver) = mpsc::channel(64);
    std::thread::spawn(move || {
        for _ in 0..SAMPLES {
            std::thread::sleep(Duration::from_millis(1));
            sender.try_send(Instant::now()).unwrap()
        }
    });
    let mut late = Vec::new();
    while let Some(sent) = receiver.recv().await {
        late.push(sent.elapsed())
    }
    report_median(late)
}

static STARTED: AtomicU64 = AtomicU64::new(0);

pub async fn park() {
    static NEVER: Notify = Notify::const_new();
    STARTED.fetch_add(1, Relaxed);
    NEVER.notified().await
}

pub async fn wait_until_parked(count: u64) {
    while STARTED.load(Relaxed) < count {
        yield_now().await
    }
}

async fn parked() {
    let before = footprint();
    for _ in 0..MANY {
        spawn(park());
    }
    wait_until_parked(MANY).await;
    report((footprint() - before) / MANY as f64, "bytes")
}
