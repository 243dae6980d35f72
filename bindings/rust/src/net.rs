//! Sockets that park the task, shaped like `std::net` and `std::os::unix::net`.
//!
//! Streams implement [`Read`](std::io::Read) and [`Write`](std::io::Write), also by shared reference,
//! so a reader and a writer can work at once. For a time limit, use [`timeout`](crate::timeout).
//! No call raises `SIGPIPE`, and TCP has Nagle's algorithm off.
//!
//! ```
//! use fern_task::net::{TcpListener, TcpStream};
//! use std::io::Write;
//!
//! let listener = TcpListener::bind("127.0.0.1:0")?;
//! let address = listener.local_addr()?;
//! fern_task::spawn(move || listener.accept()?.0.write_all(b"hello"));
//! assert_eq!(std::io::read_to_string(TcpStream::connect(address)?)?, "hello");
//! # Ok::<(), std::io::Error>(())
//! ```

mod address;
mod datagram;
mod socket;
mod stream;

pub use address::ToAddress;
pub use datagram::{UdpSocket, UnixDatagram};
pub use stream::{TcpListener, TcpStream, UnixListener, UnixStream};
