use crate::*;
use fern_task::net::*;
use fern_task::*;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use std::io::{self, ErrorKind, IoSlice, Read, Write};

fn connection() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(("localhost", listener.local_addr().unwrap().port())).unwrap();
    let (server, peer) = listener.accept().unwrap();
    assert_eq!(peer, client.local_addr().unwrap());
    (client, server)
}

#[test]
fn rustls_works_unchanged() {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let (certificate, mut roots) = (identity.cert.der().clone(), RootCertStore::empty());
    roots.add(certificate.clone()).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[allow(deprecated, reason = "ring builds far sooner than the post-quantum provider")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let serving = ServerConfig::builder_with_provider(ring.clone()).with_safe_default_protocol_versions().unwrap();
    let serving = serving.with_no_client_auth().with_single_cert(vec![certificate], key.into());
    let asking = ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions().unwrap();
    let asking = asking.with_root_certificates(roots).with_no_client_auth();
    let (client, server) = connection();
    let page = "fern".repeat(100_000);
    scope(|s| {
        // On one thread, so a call that blocked it would hang.
        s.spawn_local(|| {
            let mut tls = StreamOwned::new(ServerConnection::new(serving.unwrap().into()).unwrap(), server);
            let mut request = [0; 3];
            tls.read_exact(&mut request).unwrap();
            assert_eq!(&request, b"GET");
            tls.write_all(page.as_bytes()).unwrap();
            tls.conn.send_close_notify();
            tls.flush().unwrap();
        });
        let session = ClientConnection::new(asking.into(), "localhost".try_into().unwrap()).unwrap();
        let mut tls = StreamOwned::new(session, client);
        tls.write_all(b"GET").unwrap();
        assert!(io::read_to_string(tls).unwrap() == page);
    });
}

#[test]
fn a_reader_and_a_writer_share_a_stream() {
    let ((client, server), half) = (connection(), vec![7u8; 4 << 20]);
    scope(|s| {
        s.spawn(move || io::copy(&mut &server, &mut &server).unwrap());
        s.spawn(|| {
            assert_eq!((&client).write_vectored(&[IoSlice::new(&half), IoSlice::new(&half)]).unwrap(), 8 << 20);
            client.shutdown(std::net::Shutdown::Write).unwrap();
        });
        assert_eq!(io::copy(&mut &client, &mut io::sink()).unwrap(), 8 << 20);
    });
}

#[test]
fn a_write_that_times_out_counts_what_it_moved() {
    let (mut near, mut far) = UnixStream::pair().unwrap();
    let bytes = vec![0; 16 << 20];
    let written = std::iter::repeat_with(|| timeout(MOMENT, || near.write(&bytes))).flatten().next().unwrap();
    assert_eq!(timeout(MOMENT, || near.write(&bytes)).unwrap_err().kind(), ErrorKind::TimedOut);
    drop(near);
    assert_eq!(far.read_to_end(&mut Vec::new()).unwrap(), written);
    assert_eq!(far.write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn cancellation_ends_the_loops_of_std_and_incoming() {
    let ((mut client, _server), listener) = (connection(), TcpListener::bind("127.0.0.1:0").unwrap());
    let task = spawn(move || (client.read_exact(&mut [0]), listener.incoming().count()));
    task.cancel();
    let (read, accepted) = task.join().unwrap();
    assert_eq!((read.unwrap_err().downcast().ok(), accepted), (Some(Error::Cancelled), 0));
}

#[test]
fn bad_addresses_are_errors() {
    for address in ["", "no port", "127.0.0.1:0\0", "unix:@fern-task-not-tcp"] {
        assert_eq!(TcpListener::bind(address).unwrap_err().kind(), ErrorKind::InvalidInput, "{address:?}");
    }
}

#[test]
fn datagrams_name_their_sender() {
    let [a, b] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    a.connect(b.local_addr().unwrap()).unwrap();
    let mut buffer = [0; 2];
    for (sent, size) in [(&b"long"[..], 2), (b"", 0)] {
        a.send(sent).unwrap();
        assert_eq!(b.recv_from(&mut buffer).unwrap(), (size, a.local_addr().unwrap()));
    }
    let path = format!("@fern-task-datagrams-{}", std::process::id());
    let unix = UnixDatagram::bind(&path).unwrap();
    unix.send_to(b"hi", &path).unwrap();
    assert_eq!((unix.recv_from(&mut buffer).unwrap(), &buffer), ((2, Some(path.into())), b"hi"));
}
