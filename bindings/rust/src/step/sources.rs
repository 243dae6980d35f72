//! Channels, from a future that runs as a step.

use super::{Reactor, Token};
use crate::error::{Error, Result, check_value};
use crate::mpmc::{Receiver, SendError, Sender};
use crate::sys;
use std::mem::ManuallyDrop;

impl<T> Receiver<T> {
    /// Awaits an item. Dropping the future takes none.
    ///
    /// ```
    /// let (reactor, (sender, receiver)) = (fern_task::step::Reactor::new(), fern_task::channel());
    /// fern_task::spawn(move || sender.send(1));
    /// assert_eq!(reactor.block_on(receiver.recv_async(&reactor)), Ok(Ok(1)));
    /// ```
    pub async fn recv_async(&self, reactor: &Reactor) -> Result<T> {
        loop {
            // The token comes first, so that a full channel cannot keep the other steps waiting.
            Token::new(reactor, sys::fern_reactor_register_channel(reactor.id, self.id, sys::FERN_READABLE)).await?;
            match self.try_recv() {
                Err(Error::WouldWait) => {}
                outcome => return outcome,
            }
        }
    }
}

impl<T> Sender<T> {
    /// Awaits room for an item. If the future is dropped, the item has been either sent or dropped.
    ///
    /// ```
    /// let (reactor, (sender, receiver)) = (fern_task::step::Reactor::new(), fern_task::sync_channel(0));
    /// let task = fern_task::spawn(move || receiver.recv());
    /// reactor.block_on(sender.send_async(&reactor, 1)).unwrap().unwrap();
    /// assert_eq!(task.join().unwrap(), Ok(1));
    /// ```
    pub async fn send_async(&self, reactor: &Reactor, item: T) -> Result<(), SendError<T>> {
        let mut item = ManuallyDrop::new(item);
        let item = (&raw mut item).cast::<T>();
        let case = sys::fern_case { kind: sys::FERN_CASE_SEND, events: 0, handle: self.id, data: item.cast() };
        // SAFETY: the item is pinned in this future, and Offer ends the token before that goes.
        let token = Token::new(reactor, unsafe { sys::fern_reactor_register_case(reactor.id, &case) });
        let mut offer = Offer { token, item: Some(item) };
        let awaited = (&mut offer.token).await;
        offer.end().map_err(|failed| SendError { error: awaited.err().unwrap_or(failed.error), ..failed })
    }
}

/// An item that the library may take at any moment.
struct Offer<'r, T> {
    token: Token<'r>,
    item: Option<*mut T>,
}

impl<T> Offer<'_, T> {
    fn end(&mut self) -> Result<(), SendError<T>> {
        match (check_value(self.token.settle()), self.item.take()) {
            // With BAD_HANDLE its fate is unknown, and a leak is better than a second drop.
            (Ok(_) | Err(Error::Other(sys::FERN_BAD_HANDLE)), _) | (_, None) => Ok(()),
            // SAFETY: the token has ended without moving the item, which is read only this once.
            (Err(error), Some(item)) => Err(SendError { item: unsafe { item.read() }, error }),
        }
    }
}

impl<T> Drop for Offer<'_, T> {
    fn drop(&mut self) {
        let _unsent = self.end();
    }
}
