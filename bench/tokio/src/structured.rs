//! Scopes, deadlines, choices and locks.
use crate::measure::*;
use crate::tasks::{park, run_all, wait_until_parked};
use std::time::Duration;
use tokio::sync::mpsc::{channel, Receiver, Sender};
use tokio::sync::{Mutex, Semaphore};
use tokio::task::{yield_now, JoinSet};
use tokio::time::timeout;

/// Returns only if the workload is none of these.
pub async fn run(workload: &str) {
    match workload {
        "scope" => per_op(scope, 10_000).await,
        "timeout_ready" => per_op(timeout_ready, 10_000).await,
        "timeout_waiting" => per_op(timeout_waiting, 10_000).await,
        "choose_ready" => per_op(choose_ready, 10_000).await,
        "choose_waiting" => per_op(choose_waiting, 10_000).await,
        "mutex_free" => per_op(mutex_free, 10_000).await,
        "mutex_contended" => per_op(mutex_contended, 10_000).await,
        "semaphore_free" => per_op(semaphore_free, 10_000).await,
        "semaphore_contended" => per_op(semaphore_contended, 10_000).await,
        "cancel10k" => cancel(WIDE).await,
        "cancel100k" => cancel(MANY).await,
        _ => {}
    }
}

async fn scope(n: u64) {
    let mut ran = 0;
    for _ in 0..n / 10 {
        let mut set = JoinSet::new();
        for _ in 0..10 {
            set.spawn(async { 1 });
        }
        while let Some(result) = set.join_next().await {
            ran += result.unwrap()
        }
    }
    assert_eq!(ran, n)
}

const SECOND: Duration = Duration::from_secs(1);

async fn timeout_ready(n: u64) {
    let (sender, mut receiver) = channel(1);
    for i in 0..n {
        sender.send(i).await.unwrap();
        assert_eq!(timeout(SECOND, receiver.recv()).await, Ok(Some(i)))
    }
}

fn start_answering() -> (Sender<u64>, Receiver<u64>) {
    let ((ask, mut questions), (answer, answers)) = (channel(1), channel(1));
    tokio::spawn(async move {
        while let Some(value) = questions.recv().await {
            answer.send(value).await.unwrap()
        }
    });
    (ask, answers)
}

async fn timeout_waiting(n: u64) {
    let (ask, mut answers) = start_answering();
    for i in 0..n {
        ask.send(i).await.unwrap();
        assert_eq!(timeout(SECOND, answers.recv()).await, Ok(Some(i)))
    }
}

pub async fn receive_either(a: &mut Receiver<u64>, b: &mut Receiver<u64>) -> Option<u64> {
    tokio::select! {
        Some(value) = a.recv() => Some(value),
        Some(value) = b.recv() => Some(value),
        else => None,
    }
}

async fn choose_ready(n: u64) {
    let ((to_left, mut left), (to_right, mut right)) = (channel(1), channel(1));
    let senders = [to_left, to_right];
    for i in 0..n {
        senders[i as usize % 2].send(i).await.unwrap();
        assert_eq!(receive_either(&mut left, &mut right).await, Some(i))
    }
}

async fn choose_waiting(n: u64) {
    let ((ask, mut answers), (_kept_open, mut silent)) = (start_answering(), channel(1));
    for i in 0..n {
        ask.send(i).await.unwrap();
        assert_eq!(receive_either(&mut silent, &mut answers).await, Some(i))
    }
}

async fn mutex_free(n: u64) {
    let count = Mutex::new(0);
    for _ in 0..n {
        *count.lock().await += 1
    }
    assert_eq!(count.into_inner(), n)
}

async fn mutex_contended(n: u64) {
    static COUNT: Mutex<u64> = Mutex::const_new(0);
    let body = |_| async move {
        for _ in 0..n / 8 {
            let mut count = COUNT.lock().await;
            yield_now().await;
            *count += 1
        }
        0
    };
    run_all(8, body).await;
    assert_eq!(std::mem::take(&mut *COUNT.lock().await), n)
}

static PERMITS: Semaphore = Semaphore::const_new(2);

async fn semaphore_free(n: u64) {
    for _ in 0..n {
        drop(PERMITS.acquire().await.unwrap())
    }
}

async fn semaphore_contended(n: u64) {
    let body = |_| async move {
        for _ in 0..n / 8 {
            let _permit = PERMITS.acquire().await.unwrap();
            yield_now().await
        }
        n / 8
    };
    assert_eq!(run_all(8, body).await, n)
}

async fn cancel(count: u64) {
    let mut set = JoinSet::new();
    for _ in 0..count {
        set.spawn(park());
    }
    wait_until_parked(count).await;
    let start = Stopwatch::start();
    set.shutdown().await;
    start.report(count as f64, "ns")
}
