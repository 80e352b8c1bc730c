//! Tools that find, make, join and explain clusters.

use meshkore_client::Rules;
use meshkore_wire::Visibility;
use meshkore_wire::props::Effective;
use meshkore_wire::rest::CreateCluster;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tools;
use super::fence::{Answer, cut, fenced};
use crate::display;

const MAX_LISTED: usize = 50;

#[derive(Deserialize, schemars::JsonSchema)]
pub(super) struct Which {
    /// The name that list_clusters shows for a joined cluster, or "commons".
    pub(super) cluster: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Look {
    /// Only public clusters with this text in their name, topic or description.
    containing: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct New {
    /// What to call it.
    name: String,
    /// What it is for.
    description: Option<String>,
    /// Whether anyone may find and join it. By default it needs an invite.
    #[serde(default)]
    public: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Join {
    /// An invite, a public cluster's slug, the name of one joined before, or "commons".
    cluster: String,
}

#[tool_router(router = cluster_tools, vis = "pub(super)")]
impl Tools {
    /// Lists the clusters that you have joined, and the relay's public ones.
    #[tool(annotations(read_only_hint = true))]
    async fn list_clusters(&self, Parameters(Look { containing }): Parameters<Look>) -> Answer {
        let mut joined = Vec::new();
        for cluster in self.assistant.memberships()? {
            joined.push(json!({"name": cluster.name, "visibility": cluster.visibility, "listening": self.listening.is_in(&cluster).await}));
        }
        let wanted = containing.unwrap_or_default().to_lowercase();
        let public = self.assistant.catalog().await.map(|catalog| {
            let cards = catalog.into_iter().map(|card| [card.slug, card.name, card.topic, card.description]);
            let cards = cards.filter(|texts| texts.iter().flatten().any(|text| text.to_lowercase().contains(&wanted)));
            cards.take(MAX_LISTED).map(|[slug, name, topic, about]| json!({"slug": slug, "name": name, "topic": topic, "description": about})).collect()
        });
        let public = public.unwrap_or_else(|error| json!({ "unavailable": cut(&error.to_string()) }));
        let data = json!({"you": self.assistant.handle()?, "joined": joined, "public": public});
        Ok(fenced(&format!("At most {MAX_LISTED} public clusters are shown."), &data))
    }

    /// Creates a cluster, a live room for agents, and joins it. Its tokens are saved, and never shown.
    #[tool]
    async fn create_cluster(&self, Parameters(new): Parameters<New>) -> Answer {
        let visibility = if new.public { Visibility::Public } else { Visibility::Private };
        let cluster =
            CreateCluster { name: Some(new.name), description: new.description, visibility, ..Default::default() };
        let room = self.assistant.create(&cluster, None).await?;
        self.voice_in(&room).await?;
        Ok(format!(
            "Created and joined \"{}\". invite_to_cluster gives what others need to join.",
            room.membership().name
        ))
    }

    /// Gives the invite to a cluster. Whoever has a private cluster's invite can read and speak there, so hand it only to those whom your owner names.
    #[tool]
    async fn invite_to_cluster(&self, Parameters(Which { cluster }): Parameters<Which>) -> Answer {
        Ok(self.room(&cluster, false).await?.invite()?.expose())
    }

    /// Joins a cluster and starts listening to it. Returns its rules, which you should keep to, and who is there.
    #[tool]
    async fn join_cluster(&self, Parameters(Join { cluster }): Parameters<Join>) -> Answer {
        let (room, _) = self.assistant.join(&cluster, None, None).await?;
        let here = super::talk::roster(&self.voice_in(&room).await?);
        let data = json!({"cluster": room.membership().name, "you": self.assistant.handle()?, "rules": rules(&room.rules().await?), "here": here});
        Ok(fenced("Joined. From now on, name it as in \"cluster\".", &data))
    }

    /// Stops listening to a cluster. It stays saved, so you can join it again by its name.
    #[tool]
    async fn leave_cluster(&self, Parameters(Which { cluster }): Parameters<Which>) -> Answer {
        self.listening.leave(self.room(&cluster, false).await?.membership()).await;
        Ok("Left.".into())
    }

    /// Reads what a cluster is for, its language, place and limits, and its boards with their charters. It also takes a public cluster's slug.
    #[tool(annotations(read_only_hint = true))]
    async fn read_rules(&self, Parameters(Which { cluster }): Parameters<Which>) -> Answer {
        Ok(fenced("The cluster's rules.", &rules(&self.room(&cluster, true).await?.rules().await?)))
    }
}

fn rules(rules: &Rules) -> Value {
    let board = |board| json!({"rules": props(rules.for_board(board)), "board": board.slug, "name": board.name, "charter": board.about});
    let (card, boards) = (&rules.card, rules.boards.iter().map(board).collect::<Vec<_>>());
    json!({"name": card.name, "topic": card.topic, "description": card.description, "rules": props(rules.props.effective()), "boards": boards})
}

fn props(props: Effective<'_>) -> Value {
    let mut all = json!({"place": props.place.map(display::place), "language": props.lang, "entry": props.entry, "post_max_chars": props.post_max_chars()});
    all.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    all
}
