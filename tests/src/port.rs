use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

/// A loopback port that stays this test's own while the server on it dies and returns.
/// With no server, connections to it are refused.
pub struct Port {
    pub address: SocketAddr,
    _claim: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self {
            address: socket.local_addr().unwrap(),
            // Linux lets a server listen beside a socket that is only bound, yet gives the port
            // to nobody who asks for a free one. Other systems would refuse the server too.
            _claim: cfg!(target_os = "linux").then_some(socket),
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}
