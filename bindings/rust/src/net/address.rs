use crate::{Error, sys};
use std::ffi::CString;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// What names an Internet address: the types that `ToSocketAddrs` takes, whose own lookup would
/// block the thread. Text is `host:port`, such as `localhost:80`, `[::1]:http` or `:8080`.
///
/// ```
/// use fern_task::net::TcpListener;
/// assert!(TcpListener::bind(("localhost", 0)).is_ok());
/// assert!(TcpListener::bind("no port").is_err());
/// ```
pub trait ToAddress {
    /// The address as `host:port`.
    ///
    /// ```
    /// use fern_task::net::ToAddress;
    /// assert_eq!(("::1", 80).to_address(), "[::1]:80");
    /// ```
    fn to_address(&self) -> String;
}

macro_rules! displayed {
    ($($whole:ty),*; $($host:ty),*) => {
        $(impl ToAddress for $whole {
            fn to_address(&self) -> String {
                self.to_string()
            }
        })*
        $(impl ToAddress for ($host, u16) {
            fn to_address(&self) -> String {
                let (host, port) = (self.0.to_string(), self.1);
                if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
            }
        })*
    };
}
displayed!(str, String, SocketAddr, SocketAddrV4, SocketAddrV6; &str, String, IpAddr, Ipv4Addr, Ipv6Addr);

impl<A: ToAddress + ?Sized> ToAddress for &A {
    fn to_address(&self) -> String {
        (**self).to_address()
    }
}

pub(super) fn internet(address: impl ToAddress) -> io::Result<CString> {
    let text = address.to_address();
    // The library would take it for a path, which an address from outside must not reach.
    if text.starts_with("unix:") {
        return Err(Error::Other(sys::FERN_BAD_ADDRESS).into());
    }
    Ok(CString::new(text)?)
}

pub(super) fn unix(path: impl AsRef<Path>) -> io::Result<CString> {
    Ok(CString::new([b"unix:", path.as_ref().as_os_str().as_bytes()].concat())?)
}
