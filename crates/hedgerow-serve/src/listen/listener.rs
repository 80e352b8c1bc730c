use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::ConnectInfo;
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, Either};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tower::Service;

use super::TrustedProxies;
use super::admission::{Admission, Descriptor, Full};
use super::greeting::{Hold, SpeaksFirst};
use super::process::room_for_connections;
use super::socket::{Permits, ProxiedSeat, Socket};

/// The system lowers this to its own maximum.
const BACKLOG: u32 = 65_535;
const MAX_HEADER_BYTES: usize = 32 * 1024;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(250);

/// Bounds on connections. One past a count is closed at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConnectionLimits {
    /// Open connections, upgraded ones included. 100,000 by default, or fewer if the limit on open files requires.
    pub total: usize,
    /// Open connections of one [`ClientAddress`](super::ClientAddress), also through a trusted proxy. 1,024 by default.
    /// With it, a client's bodies over 64 KiB are read 32 MiB at a time, and the rest wait for `header_timeout` at most.
    pub per_address: Option<usize>,
    /// The time to send a request's headers, which is also how long an idle connection is kept. 15 s by default.
    pub header_timeout: Duration,
    /// How long a client may take nothing of what is written to it. 90 s by default.
    pub write_timeout: Duration,
    /// How long a stop waits for requests under way. 5 s by default.
    pub drain_timeout: Duration,
}

impl Default for ConnectionLimits {
    fn default() -> Self {
        Self {
            total: 100_000,
            per_address: Some(1024),
            header_timeout: Duration::from_secs(15),
            write_timeout: Duration::from_secs(90),
            drain_timeout: Duration::from_secs(5),
        }
    }
}

/// The address is in use, is not this host's, or needs privileges.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}")]
pub struct BindError {
    address: SocketAddr,
    cause: io::Error,
}

/// A bound port. Clients can connect from now on, and are answered once it is served.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Binds `address`; port 0 picks a free one. Call it inside a tokio runtime.
    pub fn bind(address: SocketAddr) -> Result<Self, BindError> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let two servers share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.set_nodelay(true)?;
            socket.bind(address)?;
            Ok(Self { address: socket.local_addr()?, socket: socket.listen(BACKLOG)? })
        };
        bind().map_err(|cause| BindError { address, cause })
    }

    /// The address that was bound, with its real port.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Serves `router` until `stop` is ready, then lets the requests under way finish.
    ///
    /// Each request has its peer in `ConnectInfo<SocketAddr>`. Upgraded connections belong to whoever took them, and
    /// are not closed here.
    pub async fn serve(
        self,
        router: Router,
        limits: ConnectionLimits,
        proxies: TrustedProxies,
        stop: impl Future<Output = ()>,
    ) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(limits.header_timeout).max_header_size(MAX_HEADER_BYTES);
        let server = Arc::new(Server {
            // Turns handlers into routes now, instead of at each request.
            router: router.with_state(()),
            http,
            total: Arc::new(Semaphore::new(limits.total.min(Semaphore::MAX_PERMITS))),
            room: room_for_connections(),
            admission: Admission::new(limits.per_address),
            proxies,
            write_timeout: limits.write_timeout,
            turn_timeout: limits.header_timeout,
        });
        // A message asks connections to finish; dropping the sender ends them.
        let draining = watch::Sender::new(());

        // A task of its own, so that a new connection starts on the thread that accepted it.
        let mut accepting = tokio::task::JoinSet::new();
        accepting.spawn(server.accept(self.socket, draining.subscribe()));
        stop.await;
        accepting.shutdown().await;
        draining.send_replace(());
        let _ = timeout(limits.drain_timeout, draining.closed()).await;
    }
}

struct Server {
    router: Router,
    http: http1::Builder,
    total: Arc<Semaphore>,
    /// For the connections of all of the process's listeners.
    room: usize,
    admission: Arc<Admission>,
    proxies: TrustedProxies,
    write_timeout: Duration,
    turn_timeout: Duration,
}

impl Server {
    async fn accept(self: Arc<Self>, listener: TcpListener, draining: watch::Receiver<()>) {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    if let Some(permits) = self.admit(peer) {
                        tokio::spawn(Arc::clone(&self).converse(stream, peer, permits, draining.clone()));
                    }
                }
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
                // Out of descriptors or memory. The backlog holds new clients until some come free.
                Err(error) => {
                    tracing::warn!("cannot accept connections for now: {error}");
                    sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    }

    fn admit(&self, peer: SocketAddr) -> Option<Permits> {
        let _total = Arc::clone(&self.total).try_acquire_owned().ok()?;
        let _descriptor = Descriptor::take(self.room)?;
        Some(if self.proxies.contains(peer.ip()) {
            Permits { _total, _descriptor, _direct: None, proxied: Some(ProxiedSeat::default()) }
        } else {
            Permits { _total, _descriptor, _direct: self.admission.seat(peer.ip().into()).ok()?, proxied: None }
        })
    }

    async fn converse(
        self: Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        permits: Permits,
        mut draining: watch::Receiver<()>,
    ) {
        // Linux copies the option from the listening socket.
        if !cfg!(target_os = "linux") {
            let _ = stream.set_nodelay(true);
        }
        let proxied = permits.proxied.clone();
        let hold = &Hold::default();
        let socket = TokioIo::new(Socket::new(stream, permits, self.write_timeout, hold.clone()));
        let service = service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            let seated = proxied.as_ref().map_or(Ok(()), |seat| self.reseat(seat, &request));
            let answer = seated.map(|()| match Admission::is_large(request.body().size_hint().exact()) {
                false => Either::Left(self.router.clone().call(request)),
                // Boxed, so that it adds nothing to the size of each connection.
                true => Either::Right(Box::pin(self.answer_in_turn(request))),
            });
            async move {
                let answer = match answer {
                    Ok(Either::Left(answer)) => answer.await?,
                    Ok(Either::Right(answer)) => answer.await?,
                    Err(Full) => return Ok::<_, Infallible>(too_many("open connections")),
                };
                if answer.extensions().get::<SpeaksFirst>().is_some() {
                    hold.next_answer();
                }
                Ok(answer)
            }
        });

        // A connection's errors are its client's doing, and nothing to log.
        let mut connection = pin!(self.http.serve_connection(socket, service).with_upgrades());
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            _ = draining.changed() => connection.as_mut().graceful_shutdown(),
        }
        tokio::select! {
            _ = connection => {}
            _ = draining.changed() => {}
        }
    }

    /// Leaves a large body unread until its client has room for it, which it keeps while the body arrives.
    async fn answer_in_turn(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let room = self.admission.room_for_body(self.proxies.client_of(&request), request.body().size_hint().exact());
        let Ok(room) = timeout(self.turn_timeout, room).await else { return Ok(too_many("large bodies")) };
        let holding_room = move |error| {
            let _ = &room;
            error
        };
        self.router.clone().call(request.map(|body| Body::new(body.map_err(holding_room)))).await
    }

    /// Counts a proxy's connection against the client of its latest request.
    fn reseat(&self, seat: &ProxiedSeat, request: &Request<Incoming>) -> Result<(), Full> {
        let mut seat = seat.lock();
        *seat = None;
        *seat = self.admission.seat(self.proxies.client_of(request))?;
        Ok(())
    }
}

fn too_many(what: &str) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    let body = format!(r#"{{"error":"rate_limited","detail":"too many {what} from this address"}}"#);
    (StatusCode::TOO_MANY_REQUESTS, headers, body).into_response()
}
