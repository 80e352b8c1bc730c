//! Only `check` sees addresses that are not this test's own: it connects to nothing.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::{Method, StatusCode};
use axum::response::Redirect;
use axum::routing::get;
use hedgerow_serve::{ConnectionLimits, Listener, Outbound, OutboundError, TrustedProxies};

const PATIENT: Duration = Duration::from_secs(30);

/// Its port, and how often `/` was asked for.
fn server() -> (u16, Arc<AtomicUsize>) {
    let visits = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&visits);
    let router = Router::new()
        .route("/", get(async move || counted.fetch_add(1, Ordering::Relaxed).to_string().repeat(10)))
        .route("/moved", get(async || Redirect::temporary("/")))
        .route("/stalls", get(std::future::pending::<()>));
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let port = listener.local_addr().port();
    tokio::spawn(listener.serve(
        router,
        ConnectionLimits::default(),
        TrustedProxies::default(),
        std::future::pending(),
    ));
    (port, visits)
}

#[test]
fn addresses_are_judged_however_they_are_written() {
    let check = |host| Outbound::public_only().check(&format!("http://{host}/"));
    let private = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 \
        224.0.0.1 [::1] [::] [::ffff:127.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::] [fd00::1] [fe80::1] LOCALHOST. a.localhost";
    for host in private.split(' ') {
        assert_eq!(check(host), Err(OutboundError::NotPublic), "{host}");
    }
    for host in ["172.32.0.1", "[2600::1]", "[64:ff9b::ac20:1]", "localhost.example"] {
        assert_eq!(check(host), Ok(()), "{host}");
    }
    for url in ["file:///x", "ftp://a.example", "a.example", ""] {
        assert_eq!(Outbound::allowing_private().check(url), Err(OutboundError::NotHttp), "{url}");
    }
}

#[tokio::test]
async fn a_name_that_leads_inside_is_not_connected_to() {
    let (port, visits) = server();
    let ask = async |outbound: Outbound| {
        let outbound = outbound.with_resolver(|_| vec![Ipv4Addr::LOCALHOST.into()]);
        outbound.request(Method::GET, &format!("http://agent.example:{port}/"), PATIENT)?.status().await
    };
    assert_eq!(ask(Outbound::public_only()).await, Err(OutboundError::NotPublic));
    assert_eq!(visits.load(Ordering::Relaxed), 0);
    assert_eq!(ask(Outbound::allowing_private()).await, Ok(StatusCode::OK));
}

#[tokio::test]
async fn redirects_size_and_time_are_bounded() {
    let (port, visits) = server();
    let outbound = Outbound::allowing_private();
    let get = |path, time| outbound.request(Method::GET, &format!("http://127.0.0.1:{port}{path}"), time).unwrap();
    assert_eq!(get("/moved", PATIENT).status().await, Ok(StatusCode::TEMPORARY_REDIRECT));
    assert_eq!(visits.load(Ordering::Relaxed), 0);
    assert_eq!(get("/", PATIENT).fetch(10).await.unwrap().body(), b"0000000000");
    assert_eq!(get("/", PATIENT).fetch(9).await.unwrap_err(), OutboundError::TooLarge(9));
    assert_eq!(get("/stalls", Duration::from_millis(20)).status().await, Err(OutboundError::Timeout));
}
