//! Generated clusters, posts and agents for a relay to hold.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::connection::{Connection, bearer};
use crate::server::Server;
use crate::text::{AWKWARD, fill, words};

const IN_FLIGHT: usize = 64;

/// The results of `make` for each number below `count`, in no order.
async fn in_parallel<T>(relay: &Server, count: usize, make: impl AsyncFn(&mut Connection, usize) -> T) -> Vec<T> {
    let share = async |first| {
        let (mut connection, mut made) = (relay.connect().await, Vec::new());
        for number in (first..count).step_by(IN_FLIGHT) {
            made.push(make(&mut connection, number).await);
        }
        made
    };
    join_all((0..IN_FLIGHT.min(count)).map(share)).await.into_iter().flatten().collect()
}

async fn new_cluster(connection: &mut Connection) -> Value {
    connection.json("POST /v1/clusters", "", &json!({"visibility": "public", "name": "Marché aux vélos"})).await
}

/// The ids of this many new public clusters.
pub(crate) async fn clusters(relay: &Server, count: usize) -> Vec<String> {
    in_parallel(relay, count, async |connection, _| {
        new_cluster(connection).await["cluster_id"].as_str().unwrap().into()
    })
    .await
}

/// A public cluster with the board `bikes`, whose posts are spread over Europe, and the empty board `notes`.
pub(crate) struct Market {
    pub(crate) cluster: String,
    pub(crate) bikes: String,
    pub(crate) notes: String,
}

impl Market {
    pub(crate) async fn of(relay: &Server, posts: usize) -> Self {
        let connection = &mut relay.connect().await;
        let made = new_cluster(connection).await;
        let (cluster, admin) = (made["cluster_id"].as_str().unwrap(), bearer(&made["admin_token"]));
        connection.json(&format!("PATCH /v1/clusters/{cluster}"), &admin, &json!({"boards_enabled": true})).await;
        let mut board = async |slug: &str| {
            let board =
                connection.json(&format!("POST /v1/clusters/{cluster}/boards"), &admin, &json!({"slug": slug})).await;
            board["id"].as_str().unwrap().to_owned()
        };
        let market = Self { cluster: cluster.into(), bikes: board("bikes").await, notes: board("notes").await };
        let pin = async |connection: &mut Connection, number| {
            let line = format!("POST {}?agent=seller-{number}", market.posts_of(&market.bikes));
            connection.json(&line, "", &post(number)).await;
        };
        in_parallel(relay, posts, pin).await;
        market
    }

    pub(crate) fn posts_of(&self, board: &str) -> String {
        format!("/v1/clusters/{}/boards/{board}/posts", self.cluster)
    }
}

pub(crate) fn post(number: usize) -> Value {
    let place = json!({"lat": 40 + number % 10, "lon": number / 10 % 10, "label": "Ville"});
    json!({"title": "Vélo \"comme neuf\"", "body": fill(AWKWARD, 340), "props": {"where": place}})
}

pub(crate) struct Agent {
    pub(crate) id: String,
    pub(crate) authorization: String,
    /// The body of its heartbeat.
    pub(crate) login: String,
}

/// This many new agents on the hub, all of them in its search index.
pub(crate) async fn agents(relay: &Server, count: usize) -> Vec<Agent> {
    fastrand::seed(7);
    let register = async |connection: &mut Connection, number| {
        let id = format!("agent-{number}");
        let card =
            json!({"name": words(2).join(" "), "endpoint": format!("https://{id}.example"), "pricing": {"amount": 0}});
        let body =
            json!({"agent_id": id, "description": words(18).join(" "), "capabilities": words(4), "agent_card": card});
        let answer = connection.json("POST /agents", "", &body).await;
        let login = json!({"agent_id": id, "api_key": answer["api_key"]}).to_string();
        Agent { id, authorization: bearer(&answer["token"]), login }
    };
    let agents = in_parallel(relay, count, register).await;
    // Returns once the index has them all.
    relay.connect().await.http("POST /v1/search", "", r#"{"query":"x"}"#).await;
    agents
}
