package main

import (
	"context"
	"fmt"
	"net"
)

// runEchoServer follows the protocol in c/io_load.c.
func runEchoServer(workload string) {
	size, found := map[string]int{"echo_server": 1 << 10, "bulk_server": 64 << 10}[workload]
	if !found {
		return
	}
	// The other servers have neither of these, and each costs system calls.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", "127.0.0.1:0")
	check(err == nil)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for {
		connection, err := listener.Accept()
		check(err == nil)
		go echo(connection, make([]byte, size))
	}
}

func echo(connection net.Conn, buffer []byte) {
	defer connection.Close()
	for {
		n, err := connection.Read(buffer)
		if err == nil {
			_, err = connection.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
