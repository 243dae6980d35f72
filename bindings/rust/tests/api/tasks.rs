use crate::*;
use fern_task::*;

#[test]
fn closures_and_results_of_every_shape_arrive_whole() {
    #[derive(Clone, Copy, PartialEq, Debug)]
    #[repr(align(128))]
    struct Aligned(u8);
    fn round_trip<T: Clone + PartialEq + std::fmt::Debug + Send + 'static>(value: T) {
        let (a, b, c, ballast) = (value.clone(), value.clone(), value.clone(), [7u8; 1000]);
        assert_eq!(spawn(move || a).join().unwrap(), value);
        assert_eq!(spawn_local(move || (b, ballast[999])).join().unwrap(), (value.clone(), 7));
        assert!(spawn(move || c == value).join().unwrap());
    }
    round_trip(());
    round_trip((1u8, 2u32));
    round_trip(Box::new(5));
    round_trip(String::from("wide"));
    round_trip([3u64; 4]);
    round_trip([9u64; 500]);
    round_trip(Aligned(4));
}

#[test]
fn an_outcome_that_nobody_takes_is_dropped_once() {
    fn abandon<T: Send + 'static>(outcome: fn(Counted) -> T) {
        let drops = Drops::default();
        let (early, late, loser) = (drops.value(), drops.value(), drops.value());
        drop(spawn(move || outcome(early)));
        spawn(move || outcome(late)).wait().unwrap();
        let loser = spawn(move || Some(sleep(FOREVER).map_or_else(|_| outcome(loser), |()| unreachable!())));
        assert_eq!(race([loser, spawn(|| None)]).unwrap().0, 1);
        drops.reaches(3);
    }
    abandon(|value| value);
    abandon(|value| (1u64, value, 2u64));
    abandon(|value| ([1u64; 100], value));
    abandon(fail::<()>);
    abandon(fail::<String>);
}

#[test]
fn a_failed_spawn_drops_its_closure() {
    let drops = Drops::default();
    let value = drops.value();
    assert!(Builder::new().stack_size(usize::MAX).spawn(move || value).is_err());
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_panic_in_a_destructor_harms_no_other_task() {
    let drops = Drops::default();
    let neighbour = spawn_local(|| sleep(MOMENT));
    let value = drops.value();
    drop(spawn_local(move || (OnDrop(|| fail(OnDrop(|| fail("twice")))), value)));
    let bomb = OnDrop(|| fail("capture"));
    assert!(spawn_local(move || drop(bomb)).join().unwrap_err().is_panic());
    assert_eq!(neighbour.join().unwrap(), Ok(()));
    drops.reaches(1);
}

#[test]
fn tasks_may_wait_while_they_unwind() {
    let tasks = [0usize, 1, 2].map(|n| {
        spawn_local(move || {
            let _waits = OnDrop(|| sleep(MOMENT).unwrap());
            if n == 1 { n } else { fail(n) }
        })
    });
    let outcomes = tasks.map(|task| task.join().map_err(|error| *error.into_panic().unwrap().downcast().unwrap()));
    assert_eq!(outcomes, [Err(0usize), Ok(1), Err(2)]);
    assert!(!std::thread::panicking());
}

#[test]
fn a_join_that_times_out_cancels_the_task_and_keeps_its_result() {
    let task = spawn(|| (sleep(FOREVER), String::from("kept")));
    assert_eq!(timeout(MOMENT, || task.wait()), Err(Error::TimedOut));
    assert!(task.is_alive());
    assert_eq!(timeout(MOMENT, || task.join()).unwrap(), (Err(Error::Cancelled), "kept".into()));
}

#[test]
fn a_task_that_joins_itself_gets_an_error() {
    let (give, take) = channel::<JoinHandle<Counted>>();
    let ((tell, told), drops) = (channel(), Drops::default());
    let value = drops.value();
    let task = spawn(move || {
        tell.send(take.recv().unwrap().join().unwrap_err().into_panic().unwrap_err()).unwrap();
        value
    });
    give.send(task).unwrap();
    assert_eq!(std::io::Error::from(told.recv().unwrap()).kind(), std::io::ErrorKind::Deadlock);
    drops.reaches(1);
}

#[test]
fn a_panic_ends_its_timeout() {
    assert_eq!(panic_of(|| timeout(Duration::ZERO, || fail::<()>("inside"))), "inside");
    assert_eq!(yield_now(), Ok(()));
}

#[test]
fn blocking_borrows_panics_and_is_refused_after_the_deadline() {
    let mut thread = std::thread::current().id();
    blocking(|| thread = std::thread::current().id()).unwrap();
    assert_ne!(thread, std::thread::current().id());
    assert_eq!(panic_of(|| blocking(|| fail::<()>("helper"))), "helper");
    assert_eq!(timeout(Duration::ZERO, || blocking(|| 1)), Err(Error::TimedOut));
}

#[test]
fn race_ok_skips_failures_and_joins_the_losers() {
    let drops = Drops::default();
    let value = drops.value();
    let stuck = spawn(move || sleep(FOREVER).map(|()| 0).map_err(|_| Some(value)));
    let outcome = race_ok([stuck, spawn(|| Err(None)), spawn(|| sleep(MOMENT).map(|()| 5).map_err(|_| None))]);
    assert_eq!((outcome.unwrap().unwrap(), drops.count()), ((2, 5), 1));
    let stuck = [1, 2].map(|n| spawn(move || sleep(FOREVER).map_err(|_| n)));
    assert_eq!(timeout(MOMENT, || race_ok(stuck)).unwrap(), Err(vec![1, 2]));
    assert!(race::<()>([]).is_err());
}

#[test]
fn a_thread_ends_its_tasks_before_its_thread_locals() {
    type Log = std::sync::mpsc::Sender<&'static str>;
    struct Local(std::cell::OnceCell<Log>);
    impl Drop for Local {
        fn drop(&mut self) {
            self.0.get().unwrap().send("destroyed").unwrap();
        }
    }
    thread_local!(static LOCAL: Local = const { Local(std::cell::OnceCell::new()) });
    let (log, events) = std::sync::mpsc::channel();
    let thread = std::thread::spawn(|| {
        spawn_local(|| {
            LOCAL.with(|borrowed| {
                borrowed.0.set(log.clone()).unwrap();
                sleep(FOREVER).unwrap_err();
                shield(|| sleep(MOMENT)).unwrap();
                { log }.send("borrow ended").unwrap();
            })
        });
        yield_now().unwrap();
    });
    thread.join().unwrap();
    assert_eq!(Vec::from_iter(events), ["borrow ended", "destroyed"]);
}
