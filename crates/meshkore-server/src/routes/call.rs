//! A REST request, and who may do what with the cluster that it names.

use std::borrow::Cow;
use std::convert::Infallible;
use std::str::FromStr;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, NestedPath, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri, header};
use hedgerow_serve::{BodyError, ClientAddress, bearer_token, read_body};
use meshkore_wire::limits::MAX_BODY_BYTES;
use meshkore_wire::rest::{Board, Query, RequestBody, TOKEN_HEADER, parse_body};
use meshkore_wire::{ApiError, ClusterId, ErrorCode};
use props_merge::Effective;

use crate::PublicUrl;
use crate::state::App;
use crate::store::{ClusterRecord, StoreError, TokenHash};

/// A request as it arrived. Nothing in it is judged until a handler asks, because a private cluster must answer a
/// stranger as an unknown one does, whatever else is wrong.
pub(super) struct Call {
    pub(super) app: App,
    pub(super) parts: Parts,
    pub(super) client: ClientAddress,
    params: Option<RawPathParams>,
    body: Result<Bytes, BodyError>,
}

/// What a caller has proved to a cluster.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Role {
    /// Nothing, which is enough for a public cluster's open routes.
    Visitor,
    Member,
    Admin,
}

/// A board that the caller may reach.
pub(super) struct BoardAccess {
    pub(super) cluster: ClusterRecord,
    pub(super) board: Board,
    pub(super) role: Role,
}

impl BoardAccess {
    pub(super) fn props(&self) -> Effective<'_> {
        self.cluster.props.effective().with(&self.board.props)
    }
}

impl FromRequest<App> for Call {
    type Rejection = Infallible;

    async fn from_request(request: Request, app: &App) -> Result<Self, Infallible> {
        Ok(Self::read(request, app, MAX_BODY_BYTES).await)
    }
}

impl Call {
    pub(super) async fn read(request: Request, app: &App, max_body_bytes: usize) -> Self {
        let client = app.config.trusted_proxies.client_of(&request);
        let (mut parts, body) = request.into_parts();
        Self {
            app: app.clone(),
            client,
            params: RawPathParams::from_request_parts(&mut parts, app).await.ok(),
            body: read_body(body, max_body_bytes, app.config.body_timeout).await,
            parts,
        }
    }

    /// The cluster token that was presented.
    pub(super) fn token(&self) -> Option<TokenHash> {
        presented_token(&self.parts.headers, &self.parts.uri).map(|token| TokenHash::of(&token))
    }

    /// Without a public URL, the address that the caller used itself.
    pub(super) fn base_url(&self) -> PublicUrl {
        self.app.config.public_url.clone().unwrap_or_else(|| {
            let parts = &self.parts;
            let host = parts.headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
            let host = parts.uri.authority().or(host.as_ref()).map_or("localhost", Authority::as_str);
            PublicUrl::direct(host, parts.extensions.get().map_or("", NestedPath::as_str))
        })
    }

    pub(super) fn query(&self) -> Query<'_> {
        Query::new(self.parts.uri.query().unwrap_or_default())
    }

    /// A segment of the path, if it is a valid `T`.
    pub(super) fn param<T: FromStr>(&self, name: &str) -> Option<T> {
        path_param(self.params.as_ref(), name).parse().ok()
    }

    pub(super) fn body<T: RequestBody>(&self) -> Result<T, ApiError> {
        parse_body(self.bytes(ErrorCode::BodyTooLarge)?)
    }

    /// Clusters and the hub have different words for a body that is `too_large`.
    pub(super) fn bytes(&self, too_large: ErrorCode) -> Result<&[u8], ApiError> {
        self.body.as_deref().map_err(|error| {
            let code = match error {
                BodyError::TooLarge(_) => too_large,
                BodyError::TooSlow(_) => ErrorCode::Timeout,
                BodyError::Broken => ErrorCode::BadRequest,
            };
            ApiError::new(code, error.to_string())
        })
    }

    /// The cluster in the path, whoever is asking.
    pub(super) async fn unchecked_cluster(&self) -> Result<ClusterRecord, StoreError> {
        self.app.store.cluster(self.cluster_id()?).await?.ok_or(StoreError::NoCluster)
    }

    /// The cluster in the path, if the caller has the `needed` role there.
    pub(super) async fn cluster(&self, needed: Role) -> Result<ClusterRecord, ApiError> {
        let cluster = self.unchecked_cluster().await?;
        self.authorize(&cluster, needed)?;
        Ok(cluster)
    }

    /// The board in the path, if the caller has the `needed` role in its cluster.
    pub(super) async fn board(&self, needed: Role) -> Result<BoardAccess, ApiError> {
        let found = self.app.store.cluster_and_board(self.cluster_id()?, self.param("board")).await?;
        let (cluster, board) = found.ok_or(StoreError::NoCluster)?;
        let role = self.authorize(&cluster, needed)?;
        require_boards(&cluster)?;
        Ok(BoardAccess { board: board.ok_or(StoreError::NoBoard)?, cluster, role })
    }

    /// The board in the path, for reading or adding posts: behind its age gate (§8), which no token opens.
    pub(super) async fn board_past_gate(&self) -> Result<BoardAccess, ApiError> {
        let access = self.board(Role::Visitor).await?;
        if access.props().is_age_gated() && !self.query().adult() {
            return Err(ApiError::new(
                ErrorCode::AgeGated,
                "this board is for adults; pass adult=1 only if your human is one",
            ));
        }
        Ok(access)
    }

    pub(super) fn role_in(&self, cluster: &ClusterRecord) -> Role {
        match self.token() {
            Some(token) if token == cluster.admin_hash => Role::Admin,
            Some(token) if token == cluster.join_hash => Role::Member,
            _ => Role::Visitor,
        }
    }

    fn cluster_id(&self) -> Result<ClusterId, StoreError> {
        self.param("cluster").ok_or(StoreError::NoCluster)
    }

    fn authorize(&self, cluster: &ClusterRecord, needed: Role) -> Result<Role, ApiError> {
        let role = self.role_in(cluster);
        if role == Role::Visitor && !cluster.is_public() {
            return Err(StoreError::NoCluster.into());
        }
        role.require(needed)
    }
}

impl Role {
    pub(super) fn require(self, needed: Self) -> Result<Self, ApiError> {
        if self >= needed {
            return Ok(self);
        }
        let token = if needed == Self::Admin { "the cluster's admin token" } else { "one of the cluster's tokens" };
        Err(ApiError::new(ErrorCode::Unauthorized, format!("this needs {token}")))
    }
}

pub(super) fn require_boards(cluster: &ClusterRecord) -> Result<(), ApiError> {
    if cluster.card.boards_enabled {
        return Ok(());
    }
    Err(ApiError::new(ErrorCode::BoardsDisabled, "this cluster's boards are off; its admin can PATCH boards_enabled"))
}

/// Empty if the path is not UTF-8. The last of a name wins, since a host's own prefix may use it too.
pub(super) fn path_param<'a>(params: Option<&'a RawPathParams>, name: &str) -> &'a str {
    params.into_iter().flatten().filter(|(key, _)| *key == name).last().map_or("", |(_, value)| value)
}

/// From `x-cluster-token`, else `Authorization: Bearer`, else `?token=` (§7).
pub(super) fn presented_token<'a>(headers: &'a HeaderMap, uri: &'a Uri) -> Option<Cow<'a, str>> {
    let in_header = headers.get(TOKEN_HEADER).map(|token| token.as_bytes()).or_else(|| bearer_token(headers));
    in_header.map(String::from_utf8_lossy).or_else(|| Query::new(uri.query()?).token())
}
