//! Channels of owned values, with any number of senders and receivers, tasks or plain threads.
//!
//! A channel closes when either side's last handle drops. Buffered items still reach the receivers;
//! with none left, each is dropped once.
//!
//! ```
//! let (sender, receiver) = fern_task::mpmc::sync_channel(0);
//! fern_task::spawn(move || sender.send(String::from("frame")));
//! assert_eq!(receiver.recv().unwrap(), "frame");
//! ```

use crate::error::{Error, Result, check, expect_handle};
use crate::sys;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit, needs_drop};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, io, iter};

/// A channel with no bound: a send never has to wait.
///
/// ```
/// let (sender, receiver) = fern_task::channel();
/// sender.send(1).unwrap();
/// assert_eq!(receiver.recv(), Ok(1));
/// ```
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    sync_channel(sys::FERN_UNBOUNDED)
}

/// A channel that holds up to `capacity` items. With 0, a send waits for a receive.
///
/// ```
/// let (sender, _receiver) = fern_task::sync_channel(1);
/// sender.send(1).unwrap();
/// assert!(sender.try_send(2).is_err());
/// ```
#[track_caller]
pub fn sync_channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let id = expect_handle(sys::fern_channel_new(size_of::<T>(), capacity), "a channel");
    let shared = Arc::new(Shared { id, senders: 1.into(), receivers: 1.into() });
    (Sender { id, shared: shared.clone(), item: PhantomData }, Receiver { id, shared, item: PhantomData })
}

struct Shared {
    id: u64,
    senders: AtomicUsize,
    receivers: AtomicUsize,
}

impl Shared {
    /// Closes the channel if this was the side's last handle, and says so.
    fn leave(&self, side: &AtomicUsize) -> bool {
        let last = side.fetch_sub(1, Ordering::AcqRel) == 1;
        if last {
            sys::fern_channel_close(self.id);
        }
        last
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        sys::fern_channel_free(self.id);
    }
}

macro_rules! side {
    ($(#[$doc:meta])* $name:ident counts $count:ident) => {
        $(#[$doc])*
        pub struct $name<T> {
            pub(crate) id: u64,
            shared: Arc<Shared>,
            // Invariant: a sender must not take shorter-lived items than a receiver gives.
            item: PhantomData<*mut T>,
        }

        // SAFETY: the library locks the channel; items only ever move through it.
        unsafe impl<T: Send> Send for $name<T> {}
        // SAFETY: as above.
        unsafe impl<T: Send> Sync for $name<T> {}
        impl<T> std::panic::UnwindSafe for $name<T> {}
        impl<T> std::panic::RefUnwindSafe for $name<T> {}

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                self.shared.$count.fetch_add(1, Ordering::Relaxed);
                Self { id: self.id, shared: self.shared.clone(), item: PhantomData }
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

side! {
    /// The sending side of a channel.
    ///
    /// ```
    /// let (sender, receiver) = fern_task::channel();
    /// sender.clone().send(1).unwrap();
    /// drop(sender);
    /// assert_eq!(Vec::from_iter(receiver), [1]);
    /// ```
    Sender counts senders
}

side! {
    /// The receiving side of a channel. Clones share its items between them.
    ///
    /// ```
    /// let (sender, receiver) = fern_task::channel();
    /// sender.send(1).unwrap();
    /// assert_eq!(receiver.clone().recv(), Ok(1));
    /// ```
    Receiver counts receivers
}

impl<T> Sender<T> {
    /// Waits while the channel is full. A send that fails gives the item back.
    ///
    /// ```
    /// let (sender, _) = fern_task::channel();
    /// assert_eq!(sender.send("late").unwrap_err().item, "late");
    /// ```
    #[inline]
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        self.offer(sys::fern_channel_send, item)
    }

    /// Gives [`Error::WouldWait`] where [`send`](Self::send) would wait.
    ///
    /// ```
    /// let (sender, _receiver) = fern_task::sync_channel(0);
    /// assert_eq!(sender.try_send(1).unwrap_err().error, fern_task::Error::WouldWait);
    /// ```
    #[inline]
    pub fn try_send(&self, item: T) -> Result<(), SendError<T>> {
        self.offer(sys::fern_channel_try_send, item)
    }

    #[inline(always)]
    fn offer(
        &self,
        send: unsafe extern "C" fn(u64, *const std::ffi::c_void) -> i32,
        item: T,
    ) -> Result<(), SendError<T>> {
        let item = ManuallyDrop::new(item);
        // SAFETY: the channel's items are Ts. The item has moved if, and only if, the send succeeds.
        check(unsafe { send(self.id, (&raw const item).cast()) })
            .map_err(|error| SendError { item: ManuallyDrop::into_inner(item), error })
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.shared.leave(&self.shared.senders);
    }
}

impl<T> Receiver<T> {
    /// Waits for an item. [`Error::Closed`] once the senders have gone and the channel is empty.
    ///
    /// ```
    /// let (sender, receiver) = fern_task::channel();
    /// fern_task::spawn(move || sender.send(1));
    /// assert_eq!([receiver.recv(), receiver.recv()], [Ok(1), Err(fern_task::Error::Closed)]);
    /// ```
    #[inline]
    pub fn recv(&self) -> Result<T> {
        self.take(sys::fern_channel_receive)
    }

    /// Gives [`Error::WouldWait`] where [`recv`](Self::recv) would wait.
    ///
    /// ```
    /// let (_sender, receiver) = fern_task::channel::<u8>();
    /// assert_eq!(receiver.try_recv(), Err(fern_task::Error::WouldWait));
    /// ```
    #[inline]
    pub fn try_recv(&self) -> Result<T> {
        self.take(sys::fern_channel_try_receive)
    }

    #[inline(always)]
    fn take(&self, receive: unsafe extern "C" fn(u64, *mut std::ffi::c_void) -> i32) -> Result<T> {
        let mut item = MaybeUninit::<T>::uninit();
        // SAFETY: the channel's items are Ts, and a receive that succeeds has moved one here.
        unsafe { check(receive(self.id, item.as_mut_ptr().cast())).map(|()| item.assume_init()) }
    }

    /// Receives until the channel closes, or the caller is cancelled or times out.
    /// [`interrupted`](crate::interrupted) tells which.
    ///
    /// ```
    /// let (sender, receiver) = fern_task::channel();
    /// fern_task::spawn(move || (1..=3).try_for_each(|n| sender.send(n)));
    /// assert_eq!(receiver.iter().sum::<u8>(), 6);
    /// ```
    pub fn iter(&self) -> Iter<&Self> {
        Iter(self)
    }

    /// The items that can be had without waiting.
    ///
    /// ```
    /// let (sender, receiver) = fern_task::channel();
    /// sender.send(1).unwrap();
    /// assert_eq!(Vec::from_iter(receiver.try_iter()), [1]);
    /// ```
    pub fn try_iter(&self) -> impl Iterator<Item = T> {
        iter::from_fn(|| self.try_recv().ok())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        /// Goes on after an item whose destructor panics, as a Vec does.
        struct Rest<'a, T>(&'a Receiver<T>);
        impl<T> Drop for Rest<'_, T> {
            fn drop(&mut self) {
                self.0.try_iter().for_each(drop);
            }
        }
        if self.shared.leave(&self.shared.receivers) && needs_drop::<T>() {
            Rest(self).0.try_iter().for_each(drop);
        }
    }
}

/// The iterator of [`Receiver::iter`], or of a `for` loop over a receiver.
///
/// ```
/// let (sender, receiver) = fern_task::channel();
/// sender.send(1).unwrap();
/// assert_eq!(receiver.into_iter().next(), Some(1));
/// ```
#[derive(Debug)]
pub struct Iter<R>(R);

impl<T> Iterator for Iter<&Receiver<T>> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<T> Iterator for Iter<Receiver<T>> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<T> IntoIterator for &Receiver<T> {
    type Item = T;
    type IntoIter = Iter<Self>;

    fn into_iter(self) -> Iter<Self> {
        Iter(self)
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = Iter<Self>;

    fn into_iter(self) -> Iter<Self> {
        Iter(self)
    }
}

/// A send that failed. `?` turns it into its [`Error`], or an [`io::Error`].
///
/// ```
/// let (sender, _) = fern_task::channel();
/// let failed = sender.send(1).unwrap_err();
/// assert_eq!((failed.item, failed.error), (1, fern_task::Error::Closed));
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T> {
    /// The item, which nobody has received.
    pub item: T,
    /// Why.
    pub error: Error,
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SendError").field("error", &self.error).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cannot send: {}", self.error)
    }
}

impl<T> std::error::Error for SendError<T> {}

impl<T> From<SendError<T>> for Error {
    fn from(failed: SendError<T>) -> Self {
        failed.error
    }
}

impl<T> From<SendError<T>> for io::Error {
    fn from(failed: SendError<T>) -> Self {
        failed.error.into()
    }
}
