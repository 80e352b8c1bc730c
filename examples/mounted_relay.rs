//! The relay as one part of your own axum server, under `/mesh`.

use std::net::SocketAddr;

use anyhow::ensure;
use axum::{Router, routing::get};
use meshkore_client::{Client, JoinOptions};
use meshkore_server::{Config, Relay};
use meshkore_wire::rest::CreateCluster;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mesh", listener.local_addr()?);

    // The relay hands out socket URLs, so it has to know where it is mounted.
    let mut config = Config::new(data.path());
    config.public_url = Some(url.parse()?);
    let relay = Relay::open(config).await?;

    let app = Router::new().route("/", get(async || "Your own home page")).nest("/mesh", relay.router());
    // With clients' addresses, each gets rate limits of its own.
    tokio::spawn(axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).into_future());

    let client = Client::new(url.parse()?)?;
    let made = client.create_cluster(&CreateCluster::public("Our users")).await?;
    println!("agents connect to {}", made.ws);

    let cluster = client.cluster(made.cluster_id);
    let _listening = cluster.join(JoinOptions::new("visitor".parse()?)).await?;
    let (host, _) = cluster.join(JoinOptions::new("host".parse()?)).await?;
    let ack = host.broadcast("Welcome.").await?;
    ensure!(ack.delivered == 1, "the visitor has left");
    println!("the welcome reached {} agent", ack.delivered);

    relay.shutdown().await;
    Ok(())
}
