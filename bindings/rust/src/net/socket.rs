//! The library's socket, under every public type.

use crate::error::{Error, Result, check, check_value};
use crate::step::{Reactor, Token};
use crate::sys;
use std::ffi::{CStr, c_char};
use std::io::{self, IoSlice};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};

#[derive(Debug)]
pub(super) struct Socket(u64);

const EMSGSIZE: i32 = -90;

impl Socket {
    fn from_id(id: u64) -> Result<Self> {
        check_value(id as i64).map(Self)
    }

    pub(super) fn open(call: unsafe extern "C" fn(*const c_char) -> u64, address: &CStr) -> io::Result<Self> {
        // SAFETY: each of these calls only reads the C string.
        Ok(Self::from_id(unsafe { call(address.as_ptr()) })?)
    }

    pub(super) async fn connect_async(reactor: &Reactor, address: &CStr) -> io::Result<Self> {
        /// Closes a connection that was delivered to a future which is then dropped.
        struct Dial<'r>(Option<Token<'r>>);
        impl Drop for Dial<'_> {
            fn drop(&mut self) {
                self.0.take().map(|mut token| Socket::from_id(token.settle() as u64));
            }
        }
        // SAFETY: the call only reads the C string.
        let token = Token::new(reactor, unsafe { sys::fern_reactor_register_connect(reactor.id, address.as_ptr()) });
        let mut dial = Dial(None);
        let id = dial.0.insert(token).await?;
        dial.0 = None;
        Ok(Self(id))
    }

    pub(super) fn adopt(fd: OwnedFd) -> io::Result<Self> {
        // SAFETY: the descriptor is ours to give, and we give it up if it is taken.
        let socket = Self::from_id(unsafe { sys::fern_socket_adopt(fd.as_raw_fd()) })?;
        let _ = fd.into_raw_fd();
        Ok(socket)
    }

    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the handle is live, so this is its descriptor, which stays open until the drop.
        unsafe { BorrowedFd::borrow_raw(sys::fern_socket_fd(self.0)) }
    }

    /// The descriptor as std's type, for addresses and options.
    pub(super) fn view<S: FromRawFd, T>(&self, call: impl FnOnce(&S) -> T) -> T {
        // SAFETY: the view is never dropped, and ends before the socket does.
        call(&ManuallyDrop::new(unsafe { S::from_raw_fd(self.fd().as_raw_fd()) }))
    }

    pub(super) fn accept(&self) -> io::Result<Self> {
        Ok(Self::from_id(sys::fern_accept(self.0))?)
    }

    pub(super) fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the buffer is as long as stated.
        moving(|moved| unsafe { sys::fern_socket_read(self.0, buffer.as_mut_ptr().cast(), buffer.len(), moved) })
    }

    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the bytes are as many as stated.
        moving(|moved| unsafe { sys::fern_socket_write(self.0, bytes.as_ptr().cast(), bytes.len(), moved) })
    }

    pub(super) fn write_vectored(&self, slices: &[IoSlice]) -> io::Result<usize> {
        // SAFETY: IoSlice and fern_slice are both laid out as struct iovec.
        moving(|moved| unsafe { sys::fern_socket_write_slices(self.0, slices.as_ptr().cast(), slices.len(), moved) })
    }

    pub(super) fn send_to(&self, bytes: &[u8], to: &CStr) -> io::Result<usize> {
        // SAFETY: the bytes are as many as stated, and the address is a C string.
        check(unsafe { sys::fern_socket_send_to(self.0, bytes.as_ptr().cast(), bytes.len(), to.as_ptr()) })?;
        Ok(bytes.len())
    }

    /// As in std, a datagram that does not fit is cut short. `parse` gets the sender's address.
    pub(super) fn receive_from<A>(&self, buffer: &mut [u8], parse: impl FnOnce(&[u8]) -> A) -> io::Result<(usize, A)> {
        let (mut moved, mut from) = (0, [0u8; sys::FERN_ADDRESS_SIZE]);
        let (data, capacity) = (buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: both buffers are as long as the call expects.
        match unsafe { sys::fern_socket_receive_from(self.0, data, capacity, &mut moved, from.as_mut_ptr().cast()) } {
            EMSGSIZE => {}
            status => check(status)?,
        }
        Ok((moved, parse(CStr::from_bytes_until_nul(&from).unwrap_or_default().to_bytes())))
    }

    pub(super) fn shutdown(&self, how: std::net::Shutdown) -> io::Result<()> {
        let directions = match how {
            std::net::Shutdown::Read => sys::FERN_READABLE,
            std::net::Shutdown::Write => sys::FERN_WRITABLE,
            std::net::Shutdown::Both => sys::FERN_READABLE | sys::FERN_WRITABLE,
        };
        Ok(check(sys::fern_socket_shutdown(self.0, directions))?)
    }

    async fn retry(&self, reactor: &Reactor, events: u32, mut attempt: impl FnMut() -> i64) -> io::Result<u64> {
        loop {
            // The token comes first, so that a busy socket cannot keep the other steps waiting.
            Token::new(reactor, sys::fern_reactor_register_socket(reactor.id, self.0, events)).await?;
            match check_value(attempt()) {
                Err(Error::WouldWait) => {}
                outcome => return Ok(outcome?),
            }
        }
    }

    pub(super) async fn accept_async(&self, reactor: &Reactor) -> io::Result<Self> {
        self.retry(reactor, sys::FERN_READABLE, || sys::fern_try_accept(self.0) as i64).await.map(Self)
    }

    pub(super) async fn read_async(&self, reactor: &Reactor, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the buffer is as long as stated.
        let attempt = || unsafe { sys::fern_socket_try_read(self.0, buffer.as_mut_ptr().cast(), buffer.len()) };
        Ok(self.retry(reactor, sys::FERN_READABLE, attempt).await? as usize)
    }

    pub(super) async fn write_all_async(&self, reactor: &Reactor, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            // SAFETY: the bytes are as many as stated.
            let attempt = || unsafe { sys::fern_socket_try_write(self.0, bytes.as_ptr().cast(), bytes.len()) };
            bytes = &bytes[self.retry(reactor, sys::FERN_WRITABLE, attempt).await? as usize..];
        }
        Ok(())
    }
}

/// An error means that nothing moved, as `Read` and `Write` require. A lasting one comes at the next call.
fn moving(call: impl FnOnce(&mut usize) -> sys::fern_status) -> io::Result<usize> {
    let mut moved = 0;
    match check(call(&mut moved)) {
        Err(error) if moved == 0 => Err(error.into()),
        _ => Ok(moved),
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the descriptor any more.
        unsafe { sys::fern_socket_close(self.0) };
    }
}

/// What every socket type has. `$setup` binds `socket` to one, in an example.
macro_rules! socket_type {
    ($(#[$doc:meta])* $name:ident like $std:ty, $address:ty, $setup:expr) => {
        $(#[$doc])*
        ///
        /// `TryFrom` adopts std's type, and `AsFd` gives the descriptor for setting options.
        ///
        #[doc = example!($setup, "println!(\"{socket:?}\");")]
        #[derive(Debug)]
        pub struct $name(Socket);

        impl $name {
            /// The address of this end.
            ///
            #[doc = example!($setup, "println!(\"{:?}\", socket.local_addr()?);")]
            pub fn local_addr(&self) -> std::io::Result<$address> {
                self.0.view(<$std>::local_addr)
            }

            /// A second handle to the same socket.
            ///
            #[doc = example!($setup, "let twin = socket.try_clone()?;\ndrop(socket);\ntwin.local_addr()?;")]
            pub fn try_clone(&self) -> std::io::Result<Self> {
                Socket::adopt(self.0.fd().try_clone_to_owned()?).map(Self)
            }
        }

        impl TryFrom<$std> for $name {
            type Error = std::io::Error;

            fn try_from(socket: $std) -> std::io::Result<Self> {
                Socket::adopt(socket.into()).map(Self)
            }
        }

        impl std::os::fd::AsFd for $name {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.fd()
            }
        }

        impl std::os::fd::AsRawFd for $name {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                self.0.fd().as_raw_fd()
            }
        }
    };
}

/// A running example, whose set-up is shared.
macro_rules! example {
    ($setup:expr, $code:expr) => {
        concat!("```\n# use fern_task::net::*;\n", $setup, "\n", $code, "\n# Ok::<(), std::io::Error>(())\n```")
    };
}

/// Binds `path` to a fresh name in the abstract namespace.
macro_rules! with_path {
    ($code:expr) => {
        concat!("# let path = format!(\"@fern-task-example-{}\", std::process::id());\n", $code)
    };
}

pub(super) use {example, socket_type, with_path};
