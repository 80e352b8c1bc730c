//! The JWTs that agents trade their keys for.

use hedgerow_serve::Clock;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use meshkore_wire::hub::{AccessToken, AgentId};
use meshkore_wire::{ApiError, ErrorCode};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::store::Store;
use crate::store::hub::Agent;

pub(crate) struct Tokens {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
    clock: Clock,
    pub(crate) lifetime_secs: u64,
}

#[derive(Deserialize, Serialize)]
struct Claims {
    sub: AgentId,
    iat: u64,
    exp: u64,
    /// The agent's number, and its credential when this was issued.
    cred: (u64, u64),
}

impl Tokens {
    pub(super) fn new(key: &[u8], config: &Config) -> Result<Self, ApiError> {
        let mut validation = Validation::new(Algorithm::HS256);
        // The library would ask the system for the time.
        validation.validate_exp = false;
        Ok(Self {
            encoding: EncodingKey::from_secret(key).map_err(cannot_sign)?,
            decoding: DecodingKey::from_secret(key).map_err(cannot_sign)?,
            validation,
            clock: config.clock.clone(),
            lifetime_secs: config.hub.token_lifetime.as_secs(),
        })
    }

    pub(crate) fn issue(&self, agent: &Agent) -> Result<AccessToken, ApiError> {
        let iat = self.clock.unix_secs();
        let exp = iat.saturating_add(self.lifetime_secs);
        let claims = Claims { sub: agent.id.clone(), iat, exp, cred: (agent.number, agent.credential) };
        Ok(jsonwebtoken::encode(&Header::default(), &claims, &self.encoding).map_err(cannot_sign)?.parse()?)
    }

    /// The agent whose token this is, if it still stands.
    pub(crate) async fn holder(&self, token: &str, store: &Store) -> Result<Agent, ApiError> {
        let refuse = |why| ApiError::new(ErrorCode::Unauthorized, why);
        let decoded = jsonwebtoken::decode::<Claims>(token, &self.decoding, &self.validation);
        let Claims { exp, cred: (number, credential), .. } =
            decoded.map_err(|_| refuse("that is no token of this hub"))?.claims;
        if exp <= self.clock.unix_secs() {
            return Err(refuse("the token has expired; POST /agents/token gives a new one"));
        }
        let agent = store.agent_by_number(number).await?.filter(|agent| agent.credential == credential);
        Ok(agent.ok_or(crate::store::StoreError::Revoked)?)
    }
}

fn cannot_sign(error: jsonwebtoken::errors::Error) -> ApiError {
    ApiError::new(ErrorCode::Internal, format!("cannot sign tokens: {error}"))
}
