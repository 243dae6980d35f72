use crate::sys;
use std::ffi::CStr;
use std::{fmt, io};

/// What a call that can wait gives.
///
/// ```
/// fn nap() -> fern_task::Result<()> {
///     fern_task::sleep(std::time::Duration::from_millis(1))
/// }
/// nap().unwrap();
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call had no effect. It converts to [`io::Error`], where [`io::Error::downcast`] finds the
/// named kinds again.
///
/// ```
/// let (_, closed) = fern_task::channel::<u8>();
/// assert_eq!(closed.recv(), Err(fern_task::Error::Closed));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The caller is cancelled.
    Cancelled,
    /// The caller's deadline, or a token's, has passed.
    TimedOut,
    /// The other side of the channel has gone.
    Closed,
    /// A `try_` call would have had to wait.
    WouldWait,
    /// Steps still wait, and the reactor has nothing left to deliver.
    Dry,
    /// Another status of the C library: `-errno`, or one of its own below -4095.
    Other(i32),
}

pub(crate) const EAGAIN: i32 = -11;
pub(crate) const ENOMEM: i32 = -12;
pub(crate) const EBUSY: i32 = -16;
pub(crate) const EINVAL: i32 = -22;

const NAMED: [(i32, Error, io::ErrorKind); 5] = [
    // Not ErrorKind::Interrupted, which `read_exact` and its like would retry for ever.
    (sys::FERN_CANCELLED, Error::Cancelled, io::ErrorKind::Other),
    (sys::FERN_TIMED_OUT, Error::TimedOut, io::ErrorKind::TimedOut),
    (sys::FERN_CLOSED, Error::Closed, io::ErrorKind::BrokenPipe),
    (EAGAIN, Error::WouldWait, io::ErrorKind::WouldBlock),
    (sys::FERN_DRY, Error::Dry, io::ErrorKind::Other),
];

impl Error {
    #[cold]
    pub(crate) fn from_status(status: i32) -> Self {
        NAMED.iter().find(|named| named.0 == status).map_or(Self::Other(status), |named| named.1)
    }

    pub(crate) fn status(self) -> i32 {
        match self {
            Self::Other(status) => status,
            _ => NAMED.iter().find(|named| named.1 == self).map_or(EINVAL, |named| named.0),
        }
    }

    pub(crate) fn is_interruption(self) -> bool {
        matches!(self, Self::Cancelled | Self::TimedOut)
    }
}

#[inline]
pub(crate) fn check(status: sys::fern_status) -> Result<()> {
    if status == sys::FERN_OK { Ok(()) } else { Err(Error::from_status(status)) }
}

/// For a number that is a count or an id unless it is negative.
#[inline]
pub(crate) fn check_value(value: i64) -> Result<u64> {
    u64::try_from(value).map_err(|_| Error::from_status(value as i32))
}

/// For objects that only a lack of memory can deny, which Rust's collections do not report either.
#[track_caller]
pub(crate) fn expect_handle(id: u64, what: &str) -> u64 {
    check_value(id as i64).unwrap_or_else(|error| panic!("cannot make {what}: {error}"))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the text of any status is static and ends with a NUL.
        f.write_str(&unsafe { CStr::from_ptr(sys::fern_status_text(self.status())) }.to_string_lossy())
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Other(status @ -4095..0) => return Self::from_raw_os_error(-status),
            Error::Other(sys::FERN_BAD_ADDRESS) => io::ErrorKind::InvalidInput,
            Error::Other(sys::FERN_NO_SUCH_HOST) => io::ErrorKind::NotFound,
            _ => NAMED.iter().find(|named| named.1 == error).map_or(io::ErrorKind::Other, |named| named.2),
        };
        Self::new(kind, error)
    }
}
