//! One binary, since each costs a link. mk/rust.mk runs it with several numbers of carriers.

mod allocation;
mod channels;
mod debugging;
mod futures;
mod header;
mod locks;
mod process;
mod replay;
mod scopes;
mod sockets;
mod steps;
mod tasks;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

const FOREVER: Duration = Duration::MAX;
const MOMENT: Duration = Duration::from_millis(2);

/// Counts the drops of the values that it makes.
#[derive(Default, Clone)]
struct Drops(Arc<AtomicUsize>);
#[derive(Debug)]
struct Counted(Arc<AtomicUsize>);

impl Drops {
    fn value(&self) -> Counted {
        Counted(self.0.clone())
    }

    fn count(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// Waits for that many, and checks that no more follow.
    fn reaches(&self, count: usize) {
        fern_task::timeout(Duration::from_secs(60), || {
            while self.count() < count {
                fern_task::sleep(MOMENT).expect("a value was never dropped");
            }
        });
        fern_task::sleep(MOMENT).unwrap();
        assert_eq!(self.count(), count);
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0()
    }
}

/// Panics without the hook's message and backtrace.
fn fail<T>(payload: impl Send + 'static) -> T {
    std::panic::resume_unwind(Box::new(payload))
}

fn panic_of<T>(f: impl FnOnce() -> T) -> &'static str {
    *std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).err().expect("no panic").downcast().unwrap()
}
