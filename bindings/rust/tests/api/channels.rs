use crate::*;
use fern_task::*;

#[test]
fn many_senders_and_receivers_share_every_item() {
    for capacity in [0, 3, usize::MAX] {
        let (sender, receiver) = sync_channel(capacity);
        for _ in 0..4 {
            let sender = sender.clone();
            spawn(move || (0..500u64).for_each(|n| sender.send((n.to_string(), [n; 600])).unwrap()));
        }
        drop(sender);
        let sums = [(); 3].map(|()| {
            let receiver = receiver.clone();
            spawn(move || receiver.iter().map(|(text, words)| text.parse::<u64>().unwrap() + words[599]).sum::<u64>())
        });
        assert_eq!(sums.map(|sum| sum.join().unwrap()).iter().sum::<u64>(), 4 * 499 * 500);
    }
}

#[test]
fn undelivered_items_are_dropped_once_with_the_last_receiver() {
    let (drops, (sender, receiver)) = (Drops::default(), sync_channel(3));
    (0..3).for_each(|_| sender.send(drops.value()).unwrap());
    let (twin, value) = (sender.clone(), drops.value());
    let blocked = spawn_local(move || twin.send(value));
    yield_now().unwrap();
    drop(receiver.clone());
    assert_eq!(drops.count(), 0);
    drop(receiver);
    assert_eq!(drops.count(), 3);
    assert_eq!(blocked.join().unwrap().unwrap_err().error, Error::Closed);
    drop(sender);
    assert_eq!(drops.count(), 4);
}

#[test]
fn an_item_whose_destructor_panics_does_not_strand_the_rest() {
    let (drops, (sender, receiver)) = (Drops::default(), channel());
    (0..3).for_each(|n| {
        sender
            .send((
                OnDrop(move || {
                    if n == 0 {
                        fail("item")
                    }
                }),
                drops.value(),
            ))
            .unwrap()
    });
    assert_eq!(panic_of(|| drop(receiver)), "item");
    assert_eq!(drops.count(), 3);
}

#[test]
fn items_may_be_empty() {
    let (sender, receiver) = channel();
    (0..3).for_each(|_| sender.send(()).unwrap());
    drop(sender);
    assert_eq!(receiver.iter().count(), 3);
}

#[test]
fn select_performs_one_case_alone() {
    let ((to_a, a), (to_b, b), (out, taken)) = (channel(), channel(), channel());
    for _ in 0..100 {
        to_a.send(String::from("a")).unwrap();
        to_b.send(2).unwrap();
        let (mut item, mut seen) = (Some(String::from("c")), Vec::new());
        for _ in 0..3 {
            select! {
                text = a.receiving() => seen.push(text.unwrap()),
                number = b.receiving() => seen.push(number.unwrap().to_string()),
                _ = out.sending(&mut item) => seen.push(taken.try_recv().unwrap()),
            }
            .unwrap();
        }
        seen.sort();
        assert_eq!(seen, ["2", "a", "c"]);
    }
    assert_eq!(timeout(MOMENT, || select!(_ = a.receiving() => ())), Err(Error::TimedOut));
    drop(taken);
    let mut item = Some(String::new());
    assert_eq!(select!(sent = out.sending(&mut item) => sent), Ok(Err(Error::Closed)));
    assert!(item.is_some());
}

#[test]
fn a_choice_may_be_wide_and_repeated() {
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..20).map(|_| channel()).unzip();
    let mut cases = Vec::from_iter(receivers.iter().map(|receiver| receiver.receiving()));
    (0..2).for_each(|n| senders[17].send(n).unwrap());
    assert_eq!(choice::choose(&mut cases), Ok(17));
    assert_eq!(choice::try_choose(&mut cases), Err(Error::WouldWait));
    assert_eq!(choice::Case::outcome(cases.remove(17)), Some(Ok(0)));
}
