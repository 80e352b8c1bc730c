use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::post;
use meadow_client::{Error, Http, Transport};

#[tokio::test]
async fn a_gateways_wrapping_is_removed_and_its_terms_are_passed_on() {
    let router = axum::Router::new()
        .route("/g/wrapped", post(async || r#"{"portal":{"id":1},"data":{"text":"\ud800"}}"#))
        .route("/g/plain", post(async || r#"{"data":1}"#))
        .route("/g/header", post(async || (StatusCode::PAYMENT_REQUIRED, [("payment-required", "eyJhIjoxfQ==")], "{}")))
        .route("/g/body", post(async || (StatusCode::PAYMENT_REQUIRED, r#"{"a":1}"#)))
        .route("/g/huge", post(async || " ".repeat(9 << 20)));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let http = Http::new(&format!("http://{}/g/", listener.local_addr().unwrap())).unwrap();
    tokio::spawn(async { axum::serve(listener, router).await });

    let call = |path| http.call(path, Some("{}".into()), Duration::ZERO);
    let wrapped = call("/wrapped").await.unwrap();
    assert_eq!((&wrapped.body[..], wrapped.date.is_some()), (&br#"{"text":"\ud800"}"#[..], true));
    assert_eq!(call("/plain").await.unwrap().body, br#"{"data":1}"#);
    for path in ["/header", "/body"] {
        assert!(matches!(call(path).await, Err(Error::PaymentRequired { terms }) if terms == r#"{"a":1}"#));
    }
    assert!(matches!(call("/huge").await, Err(Error::Protocol(_))));
    assert!(matches!(Http::new("localhost:8080"), Err(Error::Invalid(_))));
}
