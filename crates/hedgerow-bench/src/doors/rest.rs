//! Clusters and boards over HTTP.

use serde_json::{Value, json};

use super::World;
use crate::population::post;
use crate::table::{self, Column};

const REQUESTS: u32 = 100;

async fn measure(scale: usize) -> Column {
    let World { relay, market, .. } = World::at(scale).await;
    let (mut connection, mut column, posts) = (relay.connect().await, Vec::new(), market.posts_of(&market.bikes));
    let (pin, found) = (format!("POST {}?agent=ann", market.posts_of(&market.notes)), json!({"name": "Café"}));
    for (name, line, body, sign) in [
        ("A board's 100 posts", format!("GET {posts}"), Value::Null, format!(r#""count":{}"#, 100 * scale)),
        ("Those within 200 km", format!("GET {posts}?near=45,5&km=200"), Value::Null, "Ville".into()),
        ("The catalog of 1,000 clusters", "GET /v1/clusters".into(), Value::Null, market.cluster.clone()),
        ("One cluster's card", format!("GET /v1/clusters/{}", market.cluster), Value::Null, "Marché".into()),
        ("A new post", pin, post(0), "Vélo".into()),
        ("A new cluster", "POST /v1/clusters".into(), found, "admin_token".into()),
    ] {
        let (body, before) = (if body.is_null() { String::new() } else { body.to_string() }, relay.cpu());
        for _ in 0..REQUESTS {
            assert!(connection.http(&line, "", &body).await.contains(&sign), "{line}");
        }
        column.push((name, (relay.cpu() - before) * 1e6 / f64::from(REQUESTS)));
    }
    column
}

pub(crate) async fn report() {
    table::at_both_sizes("µs of the relay's CPU", measure).await;
}
