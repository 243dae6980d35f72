use super::address::{self, ToAddress};
use super::socket::{Socket, example, socket_type, with_path};
use crate::{blocking, sys};
use std::ffi::OsStr;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::{self, ffi::OsStrExt};
use std::path::{Path, PathBuf};

/// In examples, `$bind` binds `socket` to one and `address` to its address.
macro_rules! datagrams {
    ($kind:literal, $name:ident like $std:ty, $local:ty, $target:ty, $text:path, $sender:ty, $parse:path, $bind:expr) => {
        socket_type! {
            #[doc = concat!("Sends and receives ", $kind, " datagrams. One that does not fit the buffer is cut short.")]
            $name like $std, $local, $bind
        }

        impl $name {
            /// Binds. Port 0 picks a free one, and a path that starts with `@` is abstract.
            ///
            #[doc = example!($bind, "")]
            pub fn bind(address: $target) -> io::Result<Self> {
                Socket::open(sys::fern_datagram_bind, &$text(address)?).map(Self)
            }

            /// Waits to send one datagram. An Internet address must be numeric.
            ///
            #[doc = example!($bind, "assert_eq!(socket.send_to(b\"ping\", &address)?, 4);")]
            pub fn send_to(&self, bytes: &[u8], to: $target) -> io::Result<usize> {
                self.0.send_to(bytes, &$text(to)?)
            }

            /// Waits for one datagram, and gives its size and its sender's address.
            ///
            #[doc = example!($bind, "socket.send_to(b\"ping\", &address)?;\n\
                let (size, sender) = socket.recv_from(&mut [0; 8])?;\nassert_eq!(size, 4);")]
            pub fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, $sender)> {
                let (size, sender) = self.0.receive_from(buffer, $parse)?;
                Ok((size, sender?))
            }

            /// Waits to send one datagram to the connected peer.
            ///
            #[doc = example!($bind, "socket.connect(&address)?;\nassert_eq!(socket.send(b\"ping\")?, 4);")]
            pub fn send(&self, bytes: &[u8]) -> io::Result<usize> {
                self.0.write(bytes)
            }

            /// Waits for one datagram, and gives its size.
            ///
            #[doc = example!($bind, "socket.send_to(b\"ping\", &address)?;\nassert_eq!(socket.recv(&mut [0; 2])?, 2);")]
            pub fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
                Ok(self.0.receive_from(buffer, |_| ())?.0)
            }
        }
    };
}

datagrams!(
    "UDP",
    UdpSocket like std::net::UdpSocket,
    SocketAddr,
    impl ToAddress,
    address::internet,
    SocketAddr,
    internet_sender,
    "let socket = UdpSocket::bind(\"127.0.0.1:0\")?;\nlet address = socket.local_addr()?;"
);

datagrams!(
    "Unix",
    UnixDatagram like unix::net::UnixDatagram,
    unix::net::SocketAddr,
    impl AsRef<Path>,
    address::unix,
    Option<PathBuf>,
    unix_sender,
    with_path!("let socket = UnixDatagram::bind(&path)?;\n# let address = path;")
);

fn internet_sender(text: &[u8]) -> io::Result<SocketAddr> {
    String::from_utf8_lossy(text).parse().map_err(io::Error::other)
}

fn unix_sender(text: &[u8]) -> io::Result<Option<PathBuf>> {
    Ok(text.strip_prefix(b"unix:").filter(|path| !path.is_empty()).map(|path| OsStr::from_bytes(path).into()))
}

impl UdpSocket {
    /// Chooses the one peer to [`send`](Self::send) to and receive from. It joins the lookup of a name.
    ///
    /// ```
    /// let socket = fern_task::net::UdpSocket::bind("127.0.0.1:0")?;
    /// socket.connect(("localhost", socket.local_addr()?.port()))?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn connect(&self, address: impl ToAddress) -> io::Result<()> {
        let text = address.to_address();
        let peers = match text.parse() {
            Ok(numeric) => vec![numeric],
            Err(_) => blocking(|| text.to_socket_addrs())??.collect(),
        };
        self.0.view(|socket: &std::net::UdpSocket| socket.connect(&peers[..]))
    }
}

impl UnixDatagram {
    /// Chooses the one peer to [`send`](Self::send) to and receive from.
    ///
    #[doc = example!(with_path!("let socket = UnixDatagram::bind(&path)?;"), "socket.connect(&path)?;")]
    pub fn connect(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let peer = match path.as_ref().as_os_str().as_bytes() {
            [b'@', name @ ..] => unix::net::SocketAddr::from_abstract_name(name),
            _ => unix::net::SocketAddr::from_pathname(path),
        }?;
        self.0.view(|socket: &unix::net::UnixDatagram| socket.connect_addr(&peer))
    }
}
