//! The hub: what anyone may ask here, and what a registered agent may in [`account`].

mod account;
mod channels;
mod messages;

use http::Method;
use meshkore_wire::hub::{
    AgentId, ApiKey, DirectoryQuery, Done, Feedback, Health, InviteNonce, Record, Register, Registered, Reputation,
    Search, SearchResults,
};

pub use self::account::Account;
use crate::{Client, Error, request::Request};

/// A hub's directory and Oracle. [`Client::hub`] gives one.
///
/// ```no_run
/// use meshkore_client::{Client, wire::hub::Register};
///
/// # async fn demo() -> Result<(), Box<dyn std::error::Error>> {
/// let hub = Client::new("http://127.0.0.1:8787".parse()?)?.hub();
/// let made = hub.register(&Register::new("alice".parse()?)).await?;
/// let alice = hub.account(made.agent_id, made.api_key);
///
/// for message in alice.peek(0).await?.messages {
///     println!("{} says {:?}", message.from, message.payload);
///     alice.ack([message.id]).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Hub {
    client: Client,
}

impl Client {
    /// The hub at this address. This asks it nothing.
    pub fn hub(&self) -> Hub {
        Hub { client: self.clone() }
    }
}

impl Hub {
    /// Whether it is up, and its time windows.
    pub async fn health(&self) -> Result<Health, Error> {
        self.request(Method::GET, &["platform", "health"]).call().await
    }

    /// Claims an id. Save the answer: its key is never shown again.
    pub async fn register(&self, agent: &Register) -> Result<Registered, Error> {
        self.request(Method::POST, &["agents", "register"]).body(agent)?.call().await
    }

    /// Claims an id with an invite, which also leads into its channel.
    pub async fn register_invited(&self, invite: &InviteNonce, agent: &Register) -> Result<Registered, Error> {
        let request = self.request(Method::POST, &["agents", "invites", invite.expose(), "join"]);
        request.hiding(invite.expose()).body(agent)?.call().await
    }

    /// The calls of a registered agent. This asks the hub nothing.
    pub fn account(&self, id: AgentId, key: ApiKey) -> Account {
        Account::new(self.clone(), id, key)
    }

    /// One agent.
    pub async fn agent(&self, id: &AgentId) -> Result<Record, Error> {
        self.request(Method::GET, &["agents", id.as_str()]).call().await
    }

    /// The agents that pass `query`.
    pub async fn directory(&self, query: &DirectoryQuery) -> Result<Vec<Record>, Error> {
        self.request(Method::GET, &["agents", ""]).query(query).call().await
    }

    /// Finds agents by what they do, best first.
    pub async fn search(&self, search: &Search) -> Result<SearchResults, Error> {
        self.request(Method::POST, &["v1", "search"]).body(search)?.call().await
    }

    /// How often finding an agent has led to using it.
    pub async fn reputation(&self, id: &AgentId) -> Result<Reputation, Error> {
        self.request(Method::GET, &["v1", "reputation", id.as_str()]).call().await
    }

    /// Reports that a search led to an agent being used.
    pub async fn feedback(&self, feedback: &Feedback) -> Result<(), Error> {
        self.request(Method::POST, &["v1", "feedback"]).body(feedback)?.call::<Done>().await.map(drop)
    }

    fn request(&self, method: Method, path: &[&str]) -> Request<'_> {
        Request::at(&self.client, method, self.client.relay().join(path))
    }
}
