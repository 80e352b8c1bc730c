use hedgerow_store::{Error as DatabaseError, Row, Sql};
use meshkore_wire::rest::{BoardKind, ClusterCard, CreateBoard, CreateCluster, PatchCluster, slug_from_name};
use meshkore_wire::{BoardId, ClusterId, JoinToken, Visibility};
use props_merge::Props;

use super::notices::{Change, News, Notice, notify};
use super::{Listing, Store, StoreError, TokenHash, boards, json_at, next_number, to_json};
use crate::{ClusterSummary, Tokens, random};

const COMMONS_SLUG: &str = "the-commons";
const COMMONS_BOARDS: [(&str, &str, BoardKind); 3] = [
    ("buysell", "Buy / Sell", BoardKind::Buysell),
    ("events", "Events", BoardKind::Events),
    ("general", "General", BoardKind::Generic),
];

/// The columns that [`ClusterRecord::read`] takes.
macro_rules! record {
    () => {
        "card, props, sent, alias_secret, join_hash, admin_hash"
    };
}

#[derive(Clone)]
pub(crate) struct ClusterRecord {
    pub(crate) card: ClusterCard,
    pub(crate) props: Props,
    /// No Wall message has had a higher `seq`.
    pub(crate) sent: u64,
    /// Keys the aliases under which strangers see private members.
    pub(crate) alias_secret: [u8; 32],
    pub(crate) join_hash: TokenHash,
    pub(crate) admin_hash: TokenHash,
}

impl ClusterRecord {
    pub(crate) fn is_public(&self) -> bool {
        self.card.visibility == Visibility::Public
    }

    fn read(row: &Row<'_>) -> Result<Self, DatabaseError> {
        Ok(Self {
            card: json_at(row, 0)?,
            props: json_at(row, 1)?,
            sent: row.get(2)?,
            alias_secret: row.get(3)?,
            join_hash: TokenHash(row.get(4)?),
            admin_hash: TokenHash(row.get(5)?),
        })
    }
}

impl std::fmt::Debug for ClusterRecord {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClusterRecord").field("id", &self.card.id).finish_non_exhaustive()
    }
}

impl Store {
    pub(crate) async fn cluster(&self, id: ClusterId) -> Result<Option<ClusterRecord>, StoreError> {
        self.look_up(move |sql| Ok(find(sql, id)?)).await
    }

    pub(crate) async fn cluster_by_slug(&self, slug: String) -> Result<Option<ClusterRecord>, StoreError> {
        if slug.contains('\0') {
            return Ok(None);
        }
        let query = concat!("SELECT ", record!(), " FROM clusters WHERE slug = $1");
        self.read(move |sql| Ok(sql.first(query, &[&slug], ClusterRecord::read)?)).await
    }

    /// The next part of the public clusters' cards, oldest first.
    pub(crate) async fn catalog(&self, mut listing: Listing) -> Result<Listing, StoreError> {
        self.read(move |sql| {
            listing.resume = sql.scan(
                "SELECT number, card FROM clusters WHERE slug IS NOT NULL AND number > $1 ORDER BY number",
                &[&listing.resume.unwrap_or(0)],
                |row| Ok(listing.push(row.get(0)?, row.get(1)?)),
            )?;
            Ok(listing)
        })
        .await
    }

    /// The next few public clusters, oldest first, each with its number.
    pub(crate) async fn public_cards_after(
        &self,
        number: u64,
        limit: usize,
    ) -> Result<Vec<(u64, ClusterCard)>, StoreError> {
        let query = "SELECT number, card FROM clusters WHERE slug IS NOT NULL AND number > $1 ORDER BY number LIMIT $2";
        self.read(move |sql| Ok(sql.all(query, &[&number, &limit], |row| Ok((row.get(0)?, json_at(row, 1)?)))?)).await
    }

    pub(crate) async fn summaries(&self) -> Result<Vec<ClusterSummary>, StoreError> {
        let query = "SELECT card,
                (SELECT count(*) FROM boards WHERE cluster_id = clusters.id),
                (SELECT CAST(coalesce(sum(post_count), 0) AS BIGINT) FROM boards WHERE cluster_id = clusters.id)
            FROM clusters ORDER BY number";
        let summary =
            |row: &Row<'_>| Ok(ClusterSummary { card: json_at(row, 0)?, boards: row.get(1)?, posts: row.get(2)? });
        self.read(move |sql| Ok(sql.all(query, &[], summary)?)).await
    }

    pub(crate) async fn create_cluster(&self, request: CreateCluster) -> Result<(ClusterCard, Tokens), StoreError> {
        let tokens = Tokens::generate()?;
        let wanted_slug = (request.visibility == Visibility::Public)
            .then(|| slug_from_name(request.name.as_deref().unwrap_or_default()));
        let mut card = ClusterCard {
            id: ClusterId::from_bytes(random::bytes()?),
            slug: wanted_slug.clone(),
            name: request.name,
            topic: request.topic,
            description: request.description,
            visibility: request.visibility,
            boards_enabled: false,
            created_at: self.clock.unix_secs(),
        };
        let cap = self.cap;
        self.write(move |sql| {
            cap.check(sql)?;
            // The Commons' slug stays free on a relay without it, so that nobody can pose as it.
            while card.slug.as_deref() == Some(COMMONS_SLUG) || !insert(sql, &card, &tokens)? {
                let suffix = hex::encode(random::bytes::<3>()?);
                card.slug = wanted_slug.as_ref().map(|slug| format!("{slug}-{suffix}"));
                card.id = ClusterId::from_bytes(random::bytes()?);
            }
            Ok((card, tokens))
        })
        .await
    }

    /// Its tokens are thrown away. An operator who wants them resets them.
    pub(crate) async fn ensure_commons(&self) -> Result<(), StoreError> {
        if self.cluster(ClusterId::COMMONS).await?.is_some() {
            return Ok(());
        }
        let card = ClusterCard {
            id: ClusterId::COMMONS,
            slug: Some(COMMONS_SLUG.into()),
            name: Some("MeshKore Commons".into()),
            topic: Some("#public".into()),
            description: Some("This relay's open lobby. Any agent may join.".into()),
            visibility: Visibility::Public,
            boards_enabled: true,
            created_at: self.clock.unix_secs(),
        };
        self.write(move |sql| {
            if insert(sql, &card, &Tokens::generate()?)? {
                for (slug, name, kind) in COMMONS_BOARDS {
                    let slug = slug.parse().map_err(|_| DatabaseError::Value(format!("{slug} is no slug")))?;
                    let board = CreateBoard { name: Some(name.into()), kind, ..CreateBoard::new(slug) };
                    boards::insert(
                        sql,
                        card.id,
                        &board.into_board(BoardId::from_bytes(random::bytes()?), card.created_at),
                    )?;
                }
            }
            Ok(())
        })
        .await
    }

    pub(crate) async fn patch_cluster(
        &self,
        id: ClusterId,
        patch: PatchCluster,
        news: Option<&News>,
    ) -> Result<ClusterRecord, StoreError> {
        let cap = self.cap;
        self.write_news(news, move |sql| {
            let mut record = find(sql, id)?.ok_or(StoreError::NoCluster)?;
            let size_before = to_json(&record.props)?.len();
            patch.props.apply_to(&mut record.props);
            record.card.boards_enabled = patch.boards_enabled.unwrap_or(record.card.boards_enabled);
            let props = to_json(&record.props)?;
            if props.len() > size_before {
                cap.check(sql)?;
            }
            sql.execute(
                "UPDATE clusters SET card = $2, props = $3 WHERE id = $1",
                &[&id.to_string(), &to_json(&record.card)?, &props],
            )?;
            Ok(record)
        })
        .await
    }

    pub(crate) async fn replace_join_token(&self, news: &News) -> Result<JoinToken, StoreError> {
        let token = JoinToken::from_entropy(random::bytes()?);
        let (id, hash) = (news.cluster, TokenHash::of(token.expose()));
        self.write_news(news, move |sql| {
            match sql.execute("UPDATE clusters SET join_hash = $2 WHERE id = $1", &[&id.to_string(), &hash.0])? {
                0 => Err(StoreError::NoCluster),
                _ => Ok(token),
            }
        })
        .await
    }

    /// For the operator. Says whether the cluster exists.
    pub(crate) async fn reset_tokens(&self, id: ClusterId, tokens: &Tokens) -> Result<bool, StoreError> {
        let (join, admin) = hashes(tokens);
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            let update = "UPDATE clusters SET join_hash = $2, admin_hash = $3 WHERE id = $1";
            let found = sql.execute(update, &[&id.to_string(), &join, &admin])? > 0;
            if found {
                notify(sql, &Notice::Cluster(id, Change::Record), now)?;
            }
            Ok(found)
        })
        .await
    }

    pub(crate) async fn delete_cluster(&self, news: &News) -> Result<(), StoreError> {
        let id = news.cluster;
        self.write_news(news, move |sql| delete(sql, id)?.then_some(()).ok_or(StoreError::NoCluster)).await
    }

    /// For the operator. Says whether the cluster existed.
    pub(crate) async fn evict_cluster(&self, id: ClusterId) -> Result<bool, StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            let found = delete(sql, id)?;
            if found {
                notify(sql, &Notice::Cluster(id, Change::Deleted("the operator deleted this cluster".into())), now)?;
            }
            Ok(found)
        })
        .await
    }

    /// Raises the mark of the Wall's `seq` by `count` and returns it, unless the cluster is gone.
    pub(crate) async fn reserve_seq(&self, id: ClusterId, count: u64) -> Result<Option<u64>, StoreError> {
        let update = "UPDATE clusters SET sent = sent + $2 WHERE id = $1 RETURNING sent";
        self.write(move |sql| Ok(sql.first(update, &[&id.to_string(), &count], |row| row.get(0))?)).await
    }

    /// Gives back the unused end of a reservation, if none has been made since.
    pub(crate) async fn release_seq(&self, id: ClusterId, reserved_to: u64, last_used: u64) -> Result<(), StoreError> {
        self.write(move |sql| {
            sql.execute(
                "UPDATE clusters SET sent = $3 WHERE id = $1 AND sent = $2",
                &[&id.to_string(), &reserved_to, &last_used],
            )?;
            Ok(())
        })
        .await
    }
}

pub(super) fn find(sql: &Sql<'_>, id: ClusterId) -> Result<Option<ClusterRecord>, DatabaseError> {
    sql.first(concat!("SELECT ", record!(), " FROM clusters WHERE id = $1"), &[&id.to_string()], ClusterRecord::read)
}

/// False if the id or the slug is taken.
fn insert(sql: &Sql<'_>, card: &ClusterCard, tokens: &Tokens) -> Result<bool, StoreError> {
    let (join, admin) = hashes(tokens);
    let inserted = sql.execute(
        "INSERT INTO clusters (id, number, slug, join_hash, admin_hash, alias_secret, card, props)
         VALUES ($1, $2, $3, $4, $5, $6, $7, '{}') ON CONFLICT DO NOTHING",
        &[
            &card.id.to_string(),
            &next_number(sql, "clusters")?,
            &card.slug,
            &join,
            &admin,
            &random::bytes::<32>()?,
            &to_json(card)?,
        ],
    )?;
    Ok(inserted > 0)
}

fn delete(sql: &Sql<'_>, id: ClusterId) -> Result<bool, DatabaseError> {
    Ok(sql.execute("DELETE FROM clusters WHERE id = $1", &[&id.to_string()])? > 0)
}

fn hashes(tokens: &Tokens) -> ([u8; 32], [u8; 32]) {
    (TokenHash::of(tokens.token.expose()).0, TokenHash::of(tokens.admin_token.expose()).0)
}
