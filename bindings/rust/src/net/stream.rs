use super::address::{self, ToAddress};
use super::socket::{Socket, example, socket_type, with_path};
use crate::step::Reactor;
use crate::sys;
use std::io::{self, IoSlice, Read, Write};
use std::net::Shutdown;
use std::os::unix;
use std::path::Path;

macro_rules! reads_and_writes {
    ($($stream:ty),*) => {$(
        impl Read for $stream {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.read(buffer)
            }
        }

        impl Write for $stream {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.write(bytes)
            }

            fn write_vectored(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
                self.0.write_vectored(slices)
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
    )*};
}

/// A listener and its stream. In examples, `$listen` binds `socket` to a listener and `address` to its address.
macro_rules! family {
    ($kind:literal, $listener:ident, $stream:ident, $($std:ident)::+, $target:ty, $text:path, $listen:expr) => {
        family!(@ $kind, $listener, $stream, $($std)::+, $target, $text, $listen, concat!(
            $listen, "\nlet (listener, socket) = (socket, ", stringify!($stream), "::connect(&address)?);"
        ));
    };
    (@ $kind:literal, $listener:ident, $stream:ident, $($std:ident)::+, $target:ty, $text:path, $listen:expr, $connect:expr) => {
        socket_type! {
            #[doc = concat!("Accepts ", $kind, " connections.")]
            $listener like $($std)::+::$listener, $($std)::+::SocketAddr, $listen
        }

        socket_type! {
            #[doc = concat!("A ", $kind, " connection.")]
            $stream like $($std)::+::$stream, $($std)::+::SocketAddr, $connect
        }

        reads_and_writes!($stream, &$stream);

        impl $listener {
            /// Listens. Port 0 picks a free one, and a path that starts with `@` is abstract.
            ///
            #[doc = example!($listen, "")]
            pub fn bind(address: $target) -> io::Result<Self> {
                Socket::open(sys::fern_listen, &$text(address)?).map(Self)
            }

            /// Waits for a connection, and gives it with its peer's address.
            ///
            #[doc = example!($connect, "let (stream, peer) = listener.accept()?;")]
            pub fn accept(&self) -> io::Result<($stream, $($std)::+::SocketAddr)> {
                loop {
                    let stream = $stream(self.0.accept()?);
                    match stream.peer_addr() {
                        // The peer has reset it already, which is no fault of the listener's.
                        Err(error) if error.kind() == io::ErrorKind::NotConnected => {}
                        peer => return Ok((stream, peer?)),
                    }
                }
            }

            /// Accepts connections until the caller is cancelled or times out.
            ///
            #[doc = example!($connect, "for stream in listener.incoming().take(1) {\n    stream?;\n}")]
            pub fn incoming(&self) -> impl Iterator<Item = io::Result<$stream>> {
                std::iter::repeat_with(|| self.0.accept().map($stream))
                    .take_while(|accepted| accepted.is_ok() || crate::interrupted().is_ok())
            }

            /// Awaits a connection, as a step. Dropping the future takes none.
            ///
            #[doc = example!($connect, "let reactor = fern_task::step::Reactor::new();\n\
                reactor.block_on(listener.accept_async(&reactor))??;")]
            pub async fn accept_async(&self, reactor: &Reactor) -> io::Result<$stream> {
                self.0.accept_async(reactor).await.map($stream)
            }
        }

        impl $stream {
            /// Waits for a connection. A name's addresses are tried as RFC 8305 describes.
            ///
            #[doc = example!($connect, "")]
            pub fn connect(address: $target) -> io::Result<Self> {
                Socket::open(sys::fern_connect, &$text(address)?).map(Self)
            }

            /// The address of the other end.
            ///
            #[doc = example!($connect, "println!(\"{:?}\", socket.peer_addr()?);")]
            pub fn peer_addr(&self) -> io::Result<$($std)::+::SocketAddr> {
                self.0.view(<$($std)::+::$stream>::peer_addr)
            }

            /// Ends reading, writing or both.
            ///
            #[doc = example!($connect, "socket.shutdown(std::net::Shutdown::Write)?;\n\
                assert_eq!(std::io::read_to_string(listener.accept()?.0)?, \"\");")]
            pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
                self.0.shutdown(how)
            }

            /// Awaits a connection, as a step. Dropping the future leaves nothing open.
            ///
            #[doc = example!($listen, concat!("let reactor = fern_task::step::Reactor::new();\n\
                reactor.block_on(", stringify!($stream), "::connect_async(&reactor, &address))??;"))]
            pub async fn connect_async(reactor: &Reactor, address: $target) -> io::Result<Self> {
                Socket::connect_async(reactor, &$text(address)?).await.map(Self)
            }

            /// Awaits at least one byte, or the end of the stream, as a step. Dropping the future reads none.
            ///
            #[doc = example!($connect, "drop(listener.accept()?);\nlet reactor = fern_task::step::Reactor::new();\n\
                assert_eq!(reactor.block_on(socket.read_async(&reactor, &mut [0; 8]))??, 0);")]
            pub async fn read_async(&self, reactor: &Reactor, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.read_async(reactor, buffer).await
            }

            /// Writes every byte, as a step. If the future is dropped, some may have been written.
            ///
            #[doc = example!($connect, "let reactor = fern_task::step::Reactor::new();\n\
                reactor.block_on(socket.write_all_async(&reactor, b\"hello\"))??;")]
            pub async fn write_all_async(&self, reactor: &Reactor, bytes: &[u8]) -> io::Result<()> {
                self.0.write_all_async(reactor, bytes).await
            }
        }
    };
}

family!(
    "TCP",
    TcpListener,
    TcpStream,
    std::net,
    impl ToAddress,
    address::internet,
    "let socket = TcpListener::bind(\"127.0.0.1:0\")?;\nlet address = socket.local_addr()?;"
);

family!(
    "Unix",
    UnixListener,
    UnixStream,
    unix::net,
    impl AsRef<Path>,
    address::unix,
    with_path!("let socket = UnixListener::bind(&path)?;\n# let address = path;")
);

impl TcpStream {
    /// With `false`, turns Nagle's algorithm on.
    ///
    /// ```
    /// let listener = fern_task::net::TcpListener::bind("127.0.0.1:0")?;
    /// fern_task::net::TcpStream::connect(listener.local_addr()?)?.set_nodelay(false)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.view(|stream: &std::net::TcpStream| stream.set_nodelay(nodelay))
    }
}

impl UnixStream {
    /// Two ends of one connection.
    ///
    /// ```
    /// let (near, _) = fern_task::net::UnixStream::pair()?;
    /// assert_eq!(std::io::read_to_string(near)?, "");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn pair() -> io::Result<(Self, Self)> {
        let (near, far) = unix::net::UnixStream::pair()?;
        Ok((near.try_into()?, far.try_into()?))
    }
}
