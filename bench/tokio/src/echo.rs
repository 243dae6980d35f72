//! The echo server. c/io_load.c gives its protocol.
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

pub async fn run(workload: &str) {
    let size = match workload {
        "echo_server" => 1 << 10,
        "bulk_server" => 64 << 10,
        _ => return,
    };
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_nodelay(true).unwrap(); // connections inherit it
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(4096).unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        tokio::spawn(echo(stream, vec![0; size]));
    }
}

async fn echo(mut stream: TcpStream, mut buffer: Vec<u8>) {
    while let Ok(moved @ 1..) = stream.read(&mut buffer).await {
        if stream.write_all(&buffer[..moved]).await.is_err() {
            return;
        }
    }
}
