//! edge [HOST:PORT...]: steps ask HTTP upstreams at once, first for every answer and then for the
//! quickest. Without arguments it starts two slow upstreams on loopback.

use fern_task::net::{TcpListener, TcpStream};
use fern_task::step::{Reactor, Step};
use std::io::{self, BufRead, BufReader, Write};
use std::time::Duration;

async fn fetch(reactor: &Reactor, address: &str) -> io::Result<String> {
    let stream = TcpStream::connect_async(reactor, address).await?;
    stream.write_all_async(reactor, format!("GET / HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
    let (mut response, mut buffer) = (Vec::new(), [0; 4096]);
    while let size @ 1.. = stream.read_async(reactor, &mut buffer).await? {
        response.extend(&buffer[..size]);
    }
    let response = String::from_utf8_lossy(&response);
    let (_, body) = response.split_once("\r\n\r\n").ok_or_else(|| io::Error::other("not an HTTP response"))?;
    Ok(body.trim_end().to_owned())
}

fn start_upstream(body: &'static str, delay: Duration) -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    fern_task::spawn(move || {
        for stream in listener.incoming().flatten() {
            fern_task::spawn(move || {
                let mut request = BufReader::new(&stream).lines();
                while request.next().transpose()?.is_some_and(|line| !line.is_empty()) {}
                fern_task::sleep(delay)?;
                write!(&stream, "HTTP/1.0 200 OK\r\n\r\n{body}\n")
            });
        }
    });
    Ok(address)
}

fn main() -> io::Result<()> {
    let mut upstreams = Vec::from_iter(std::env::args().skip(1));
    if upstreams.is_empty() {
        upstreams.push(start_upstream("slow", Duration::from_millis(200))?);
        upstreams.push(start_upstream("quick", Duration::from_millis(20))?);
    }
    let reactor = Reactor::new();
    let fetches = || upstreams.iter().map(|address| Step::future(fetch(&reactor, address)));
    fern_task::timeout(Duration::from_secs(30), || {
        for body in reactor.run(fetches())? {
            println!("all: {}", body?);
        }
        println!("first: {}", reactor.select(fetches())?.1?);
        Ok(())
    })
}
