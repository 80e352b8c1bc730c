//! Boards and the catalog, at the usual size and at ten times it.

use serde_json::{Value, json};

use crate::support::{Connection, Server};

const REQUESTS: u32 = 200;

pub(crate) struct Market {
    pub(crate) cluster: String,
    pub(crate) posts: String,
}

async fn call(connection: &mut Connection, line: &str, token: &str, body: Value) -> Value {
    serde_json::from_str(&connection.http(line, token, &body.to_string()).await).unwrap()
}

pub(crate) async fn new_cluster(connection: &mut Connection) -> Value {
    call(connection, "POST /v1/clusters", "", json!({"visibility": "public", "name": "Marché aux vélos"})).await
}

/// A public cluster whose board `bikes` has this many posts, spread over Europe.
pub(crate) async fn market(connection: &mut Connection, posts: usize) -> Market {
    let made = new_cluster(connection).await;
    let (cluster, token) = (made["cluster_id"].as_str().unwrap(), made["admin_token"].as_str().unwrap());
    call(connection, &format!("PATCH /v1/clusters/{cluster}"), token, json!({"boards_enabled": true})).await;
    let board = call(connection, &format!("POST /v1/clusters/{cluster}/boards"), token, json!({"slug": "bikes"})).await;
    let path = format!("/v1/clusters/{cluster}/boards/{}/posts", board["id"].as_str().unwrap());
    for index in 0..posts {
        let place = json!({"lat": 40 + index % 10, "lon": index / 10 % 10, "label": "Ville"});
        let post =
            json!({"title": "Vélo \"comme neuf\"", "body": "Très peu roulé.\n".repeat(20), "props": {"where": place}});
        call(connection, &format!("POST {path}?agent=seller-{index}"), "", post).await;
    }
    Market { cluster: cluster.into(), posts: path }
}

async fn micros(server: &Server, connection: &mut Connection, target: &str) -> f64 {
    let before = server.cpu();
    for _ in 0..REQUESTS {
        connection.http(&format!("GET {target}"), "", "").await;
    }
    (server.cpu().saturating_sub(before) / REQUESTS).as_secs_f64() * 1e6
}

pub(crate) async fn report() {
    let mut columns = Vec::new();
    for scale in [1, 10] {
        let server = Server::relay(&["--no-rate-limits"]);
        let connection = &mut server.connect().await;
        let Market { cluster, posts } = market(connection, 100 * scale).await;
        let fill = async |_| {
            let connection = &mut server.connect().await;
            for _ in 0..20 * scale {
                new_cluster(connection).await;
            }
        };
        futures_util::future::join_all((0..50).map(fill)).await;
        let mut column = Vec::new();
        for target in [&posts, &format!("{posts}?near=45,5&km=200"), "/v1/clusters", &format!("/v1/clusters/{cluster}")]
        {
            column.push(micros(&server, connection, target).await);
        }
        columns.push(column);
    }
    println!("\n| CPU µs a request | Usual size | Ten times |\n|---|---:|---:|");
    let rows = [
        "all of a board's 100 posts",
        "those of them within 200 km",
        "the catalog of 1,000 clusters",
        "one cluster's card",
    ];
    for (index, row) in rows.iter().enumerate() {
        println!("| {row} | {:.0} | {:.0} |", columns[0][index], columns[1][index]);
    }
}
