use crate::*;
use fern_task::net::*;
use fern_task::step::*;
use fern_task::*;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

fn countdown(reactor: &Reactor, waits: u32, held: Counted) -> Step<'_, ()> {
    match waits {
        0 => {
            drop(held);
            Step::Done(())
        }
        _ => Step::wait(reactor.register(waits - 1), |left| countdown(reactor, left.unwrap() as u32, held)),
    }
}

#[test]
fn fewer_waits_win_then_the_lowest_index() {
    let (reactor, drops) = (Reactor::new(), Drops::default());
    let winner = |waits: [u32; 3]| reactor.select(waits.map(|waits| countdown(&reactor, waits, drops.value())));
    assert_eq!([winner([3, 2, 2]), winner([1, 1, 0])], [Ok((1, ())), Ok((2, ()))]);
    assert_eq!((drops.count(), reactor.pending()), (6, 0));
    assert_eq!(reactor.select::<()>([]), Err(Error::Dry));
    assert_eq!(reactor.run::<()>([]).unwrap(), []);
}

#[test]
fn many_futures_wait_many_times() {
    let reactor = &Reactor::new();
    let steps = (0..1000).map(|n| {
        Step::future(async move {
            reactor.timer(Duration::from_micros(n.into())).await.unwrap();
            reactor.timeout(FOREVER, reactor.register(n)).await.unwrap().unwrap()
        })
    });
    assert!(reactor.run(steps).unwrap().into_iter().eq(0..1000));
    assert_eq!(reactor.pending(), 0);
}

#[test]
fn a_panic_in_a_step_drops_the_rest_and_frees_the_reactor() {
    let (reactor, drops) = (Reactor::new(), Drops::default());
    let sleeper = Step::future(async { _ = (drops.value(), reactor.timer(FOREVER).await) });
    let steps = [sleeper, countdown(&reactor, 9, drops.value()), Step::wait(reactor.register(0), |_| fail("step"))];
    assert_eq!(panic_of(|| reactor.run(steps)), "step");
    assert_eq!((drops.count(), reactor.pending()), (2, 0));
    assert_eq!(reactor.block_on(reactor.register(1)), Ok(Ok(1)));
}

#[test]
fn misuse_is_an_error() {
    let (reactor, other) = (Reactor::new(), Reactor::new());
    assert!(reactor.select([Step::wait(other.register(1), Step::Done)]).unwrap().1.is_err());
    assert!(block_on(reactor.register(1)).unwrap().is_err());
    assert!(reactor.block_on(async { reactor.block_on(async {}) }).unwrap().is_err());
    assert_eq!((reactor.pending(), other.pending()), (0, 0));
}

#[test]
fn two_steps_meet_on_a_rendezvous_channel() {
    let (reactor, (sender, receiver)) = (&Reactor::new(), sync_channel(0));
    let sending = async move {
        for n in 0..10 {
            sender.send_async(reactor, n.to_string()).await.unwrap();
        }
        String::new()
    };
    let receiving = async {
        let mut all = String::new();
        while let Ok(digit) = receiver.recv_async(reactor).await {
            all += &digit;
        }
        all
    };
    assert_eq!(reactor.run([Step::future(sending), Step::future(receiving)]).unwrap()[1], "0123456789");
}

#[test]
fn a_losing_send_is_delivered_or_dropped_but_not_both() {
    for capacity in [0, 1] {
        let (reactor, drops, (sender, receiver)) = (Reactor::new(), Drops::default(), sync_channel(capacity));
        let send = async { drop(sender.send_async(&reactor, drops.value()).await) };
        assert_eq!(reactor.select([Step::future(send), Step::future(async {})]), Ok((1, ())));
        assert_eq!(drops.count(), 1 - capacity);
        assert_eq!(receiver.try_iter().count(), capacity);
        assert_eq!(drops.count(), 1);
    }
}

#[test]
fn a_send_that_outlives_its_run_keeps_its_item() {
    let (reactor, (sender, receiver)) = (Reactor::new(), sync_channel(0));
    let mut send = pin!(sender.send_async(&reactor, String::from("kept")));
    assert!(reactor.block_on(poll_fn(|context| Poll::Ready(send.as_mut().poll(context)))).unwrap().is_pending());
    assert_eq!(receiver.try_recv(), Err(Error::WouldWait));
    assert_eq!(reactor.block_on(send).unwrap().unwrap_err().item, "kept");
}

#[test]
fn a_losing_receive_eats_no_item() {
    let (reactor, (sender, receiver)) = (Reactor::new(), channel());
    sender.send(1).unwrap();
    let steps = [Step::future(receiver.recv_async(&reactor)), Step::wait(reactor.register(0), |_| Step::Done(Ok(0)))];
    assert_eq!(reactor.select(steps), Ok((1, Ok(0))));
    assert_eq!(receiver.try_recv(), Ok(1));
}

#[test]
fn a_loser_closes_its_connection_at_any_stage() {
    let reactor = &Reactor::new();
    for waits in 1..6 {
        let path = format!("@fern-task-loser-{}-{waits}", std::process::id());
        let listener = UnixListener::bind(&path).unwrap();
        let loser =
            async { _ = UnixStream::connect_async(reactor, &path).await.unwrap().read_async(reactor, &mut [0]).await };
        let steps = [countdown(reactor, waits, Drops::default().value()), Step::future(loser)];
        assert_eq!((reactor.select(steps), reactor.pending()), (Ok((0, ())), 0));
        assert_eq!(std::io::read_to_string(listener.accept().unwrap().0).unwrap(), "");
    }
}
