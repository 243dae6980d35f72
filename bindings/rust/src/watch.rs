//! Wakes a foreign executor when a task ends. A second task does the waiting, so the executor's
//! thread neither blocks nor has to come back to the library.

use crate::mpmc::{Sender, channel};
use crate::{Builder, runtime, shield, step, sys};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

/// Holds a waker exactly while a watcher is on duty. The lock is never held across a wait.
#[derive(Default)]
struct Duty(Mutex<Option<Waker>>);

impl Duty {
    fn waker(&self) -> MutexGuard<'_, Option<Waker>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct Watch(Arc<Duty>);

impl Watch {
    pub(crate) fn wake_at_end(watch: &mut Option<Self>, task: u64, waker: &Waker) {
        let duty = &watch.get_or_insert_default().0;
        let waker = waker.clone();
        let earlier = duty.waker().replace(waker);
        if earlier.is_some() {
            return;
        }
        let watcher = Watcher { duty: duty.clone(), task };
        if runtime::carriers() == Ok(0) && !step::is_polling() {
            // No thread of the library's would run it, and this one may never wait.
            let _ = STAND_IN.try_send(watcher);
        } else {
            watcher.start();
        }
    }
}

impl Drop for Watch {
    /// The task may outlive its handle by far, and should not keep the executor's task with it.
    fn drop(&mut self) {
        let _released = self.0.waker().replace(Waker::noop().clone());
    }
}

struct Watcher {
    duty: Arc<Duty>,
    task: u64,
}

impl Watcher {
    fn start(self) {
        let _ = Builder::new().name("future watcher").spawn(move || {
            let watcher = self;
            shield(|| sys::fern_wait_done(watcher.task));
        });
    }
}

impl Drop for Watcher {
    /// Also for one that could not start: the next poll tries again.
    fn drop(&mut self) {
        let waker = self.duty.waker().take();
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

static STAND_IN: LazyLock<Sender<Watcher>> = LazyLock::new(|| {
    let (sender, watchers) = channel();
    let thread = std::thread::Builder::new().name("fern watchers".into());
    thread.spawn(move || watchers.iter().for_each(Watcher::start)).expect("cannot start a thread to run awaited tasks");
    sender
});
