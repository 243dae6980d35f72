use fern_task::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Counting;
thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only forwards.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: by the trait's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: by the trait's contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[test]
fn small_closures_and_results_need_no_heap() {
    let ((sender, receiver), words) = (channel(), [1u64, 2, 3, 4]);
    let before = ALLOCATIONS.get();
    assert_eq!(spawn(|| 1).join().unwrap(), 1);
    assert_eq!(spawn(move || words).join().unwrap(), words);
    assert_eq!(spawn_local(move || sender.send(5).map(|()| 6u64)).join().unwrap(), Ok(6));
    assert_eq!(scope(|s| s.spawn_local(|| select!(item = receiver.receiving() => item)).join()).unwrap(), Ok(Ok(5)));
    assert_eq!(ALLOCATIONS.get(), before);
    drop(std::hint::black_box(Box::new(1)));
    assert_eq!(ALLOCATIONS.get(), before + 1);
}
