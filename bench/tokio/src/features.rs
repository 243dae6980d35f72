//! What a program does besides spawn, await, send and receive.
use crate::measure::*;
use crate::structured::receive_either;
use crate::tasks::{run_all, start_producing};
use std::future::{pending, poll_fn};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use tokio::spawn;
use tokio::sync::{mpsc::channel, Mutex, Notify};
use tokio::task::{spawn_blocking, yield_now, JoinSet};
use tokio::time::timeout;

/// Returns only if the workload is none of these.
pub async fn run(workload: &str) {
    match workload {
        "detach" => per_op(detach, WIDE).await,
        "scope10k" => per_op(|n| wide_scopes(n, usize::MAX), WIDE).await,
        "scope_limit" => per_op(|n| wide_scopes(n, 8), WIDE).await,
        "race" => per_op(race, 1000).await,
        "blocking" => per_op(blocking, 100).await,
        "blocking100" => per_op(|n| run_all(100, move |_| blocking(n / 100)), 1000).await,
        "task_local" => per_op(task_local, 100_000).await,
        "event" => per_op(event, 1000).await,
        "condition" => per_op(condition, 1000).await,
        "mutex_shared" => per_op(mutex_shared, 10_000).await,
        "try_channel" => per_op(try_channel, 100_000).await,
        "deadline_pipeline" => per_op(deadline_pipeline, 100_000).await,
        "choose16" => per_op(choose16, 10_000).await,
        "choose_merge" => per_op(choose_merge, 10_000).await,
        "spawn_string" => per_op(spawn_string, 10_000).await,
        "pipeline_strings" => per_op(pipeline_strings, 10_000).await,
        _ => {}
    }
}

static ENDED: AtomicU64 = AtomicU64::new(0);

async fn count_one() {
    ENDED.fetch_add(1, Relaxed);
}

async fn detach(n: u64) {
    for _ in 0..n / 1000 {
        ENDED.store(0, Relaxed);
        for _ in 0..1000 {
            spawn(count_one());
        }
        while ENDED.load(Relaxed) < 1000 {
            yield_now().await
        }
    }
}

async fn wide_scopes(n: u64, limit: usize) {
    for _ in 0..n / WIDE {
        let mut set = JoinSet::new();
        for _ in 0..WIDE {
            if set.len() == limit {
                set.join_next().await;
            }
            set.spawn(count_one());
        }
        while set.join_next().await.is_some() {}
    }
    assert_eq!(ENDED.swap(0, Relaxed), n)
}

async fn race(n: u64) {
    for i in 0..n {
        let (mut loser, mut winner) = (spawn(pending()), spawn(async move { i }));
        let result = tokio::select! {
            result = &mut loser => result,
            result = &mut winner => result,
        };
        loser.abort();
        assert!(result.unwrap() == i && loser.await.is_err())
    }
}

async fn blocking(n: u64) -> u64 {
    for i in 0..n {
        assert_eq!(spawn_blocking(move || i).await.unwrap(), i)
    }
    n
}

async fn task_local(n: u64) {
    tokio::task_local!(static VALUE: u64);
    let read = async { (0..n).for_each(|_| assert_eq!(black_box(VALUE.get()), n)) };
    VALUE.scope(n, read).await
}

async fn event(n: u64) {
    static ASKED: Notify = Notify::const_new();
    static ANSWERED: Notify = Notify::const_new();
    spawn(async move {
        for i in 0..n {
            ASKED.notified().await;
            ENDED.store(i + 1, Relaxed);
            ANSWERED.notify_one()
        }
    });
    for i in 0..n {
        ASKED.notify_one();
        ANSWERED.notified().await;
        assert_eq!(ENDED.load(Relaxed), i + 1)
    }
}

/// Tokio has no condition. Its manual's way is a thread's mutex and a Notify.
async fn condition(n: u64) {
    static COUNT: std::sync::Mutex<u64> = std::sync::Mutex::new(0);
    static CHANGED: [Notify; 2] = [const { Notify::const_new() }; 2];
    let body = |parity| async move {
        let take_turn = || {
            let mut count = COUNT.lock().unwrap();
            (*count % 2 == parity).then(|| *count += 1)
        };
        for _ in 0..n {
            while take_turn().is_none() {
                CHANGED[parity as usize].notified().await
            }
            CHANGED[1 - parity as usize].notify_one()
        }
        0
    };
    run_all(2, body).await;
    assert_eq!(std::mem::take(&mut *COUNT.lock().unwrap()), 2 * n)
}

async fn mutex_shared(n: u64) {
    static COUNT: Mutex<u64> = Mutex::const_new(0);
    let body = |_| async move {
        for _ in 0..n / 8 {
            *COUNT.lock().await += 1
        }
        0
    };
    run_all(8, body).await;
    assert_eq!(std::mem::take(&mut *COUNT.lock().await), n)
}

async fn try_channel(n: u64) {
    let (sender, mut receiver) = channel(1024);
    for i in 0..n {
        sender.try_send(i).unwrap();
        assert_eq!(receiver.try_recv(), Ok(i))
    }
}

/// The producer needs no deadline of its own, since it ends with the receiver.
async fn deadline_pipeline(n: u64) {
    let mut receiver = start_producing(n, 1024, |i| i);
    let consume = async {
        for i in 0..n {
            assert_eq!(receiver.recv().await, Some(i))
        }
    };
    timeout(Duration::from_secs(60), consume).await.unwrap()
}

/// As select! does, it polls each in turn from a start that varies.
async fn choose16(n: u64) {
    let (senders, mut receivers): (Vec<_>, Vec<_>) = (0..16).map(|_| channel(1024)).unzip();
    for i in 0..n {
        senders[i as usize % 16].send(i).await.unwrap();
        let start = (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60) as usize;
        let any = poll_fn(|context| {
            let mut polls = (start..start + 16).map(|at| receivers[at % 16].poll_recv(context));
            polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
        });
        assert_eq!(any.await, Some(i))
    }
}

async fn choose_merge(n: u64) {
    let [mut left, mut right] = [(); 2].map(|()| start_producing(n / 2, 1024, |i| i));
    let mut sum = 0;
    for _ in 0..n {
        sum += receive_either(&mut left, &mut right).await.unwrap()
    }
    assert_eq!(sum, 2 * sum_below(n / 2))
}

async fn spawn_string(n: u64) {
    let text = Arc::<str>::from(TEXT);
    for _ in 0..n {
        let text = text.clone();
        assert_eq!(
            spawn(async move { String::from(&*text) }).await.unwrap(),
            TEXT
        )
    }
}

async fn pipeline_strings(n: u64) {
    let mut receiver = start_producing(n, 1024, |_| String::from(TEXT));
    for _ in 0..n {
        assert_eq!(receiver.recv().await.unwrap(), TEXT)
    }
}
