use std::ops::ControlFlow;

use hedgerow_store::{Error as DatabaseError, Row, Sql, UserText};
use meshkore_wire::limits::MAX_POSTS;
use meshkore_wire::rest::Post;
use meshkore_wire::{BoardId, BoardSlug, ClusterId, PostId};
use props_merge::{Filter, Place, Point, PostProps, Props};

use super::notices::{Change, News, Notice, notify};
use super::{Listing, Store, StoreError, boards, clusters, json_at, parsed_at, to_json};

/// One sweep handles the boards of this many expired posts, so that other writes do not wait long.
const SWEEP_BATCH: usize = 500;

/// The condition that a post has not expired at the time in `$2`.
macro_rules! live {
    () => {
        " (expires_at IS NULL OR expires_at > $2) "
    };
}

/// What a hashtag on a cluster's Wall can name.
#[derive(Debug, Default)]
pub(crate) struct WallTags {
    pub(crate) boards: Vec<(BoardId, BoardSlug)>,
    /// Each with its board and its expiry.
    pub(crate) posts: Vec<(PostId, BoardId, Option<u64>)>,
}

/// The posts of one board that a reader asked for.
#[derive(Clone, Debug)]
pub(crate) struct PostSelection {
    pub(crate) board: BoardId,
    /// The board's effective props.
    pub(crate) inherited: Props,
    pub(crate) filter: Filter,
}

/// How far a sweep got.
#[derive(Debug)]
pub(crate) enum Swept {
    All,
    Some,
}

impl Store {
    pub(crate) async fn post(&self, board: BoardId, id: PostId) -> Result<Post, StoreError> {
        let now = self.clock.unix_secs();
        let query = concat!("SELECT document FROM posts WHERE id = $1 AND board_id = $3 AND", live!());
        self.read(move |sql| {
            sql.first(query, &[&id.to_string(), &now, &board.to_string()], |row| json_at(row, 0))?
                .ok_or(StoreError::NoPost)
        })
        .await
    }

    /// The next part of the selected live posts, newest first.
    pub(crate) async fn posts(&self, selection: PostSelection, mut listing: Listing) -> Result<Listing, StoreError> {
        let now = self.clock.unix_secs();
        let PostSelection { board, inherited, filter } = selection;
        let query = concat!(
            "SELECT number, document, has_place, lat, lon, lang FROM posts WHERE board_id = $1 AND number < $3 AND",
            live!(),
            "ORDER BY number DESC"
        );
        self.read(move |sql| {
            let before = listing.resume.unwrap_or(i64::MAX as u64);
            listing.resume = sql.scan(query, &[&board.to_string(), &now, &before], |row| {
                if filter.is_empty() || filter.matches(inherited.effective().with(&own_props(row, 2)?)) {
                    return Ok(listing.push(row.get(0)?, row.get(1)?));
                }
                Ok(ControlFlow::Continue(()))
            })?;
            Ok(listing)
        })
        .await
    }

    /// Empty while the cluster's boards are off.
    pub(crate) async fn wall_tags(&self, cluster: ClusterId) -> Result<WallTags, StoreError> {
        let now = self.clock.unix_secs();
        self.read(move |sql| {
            if !clusters::find(sql, cluster)?.is_some_and(|record| record.card.boards_enabled) {
                return Ok(WallTags::default());
            }
            let cluster = cluster.to_string();
            let posts = concat!(
                "SELECT posts.id, board_id, expires_at FROM boards JOIN posts ON board_id = boards.id WHERE cluster_id = $1 AND",
                live!()
            );
            Ok(WallTags {
                boards: sql.all("SELECT id, slug FROM boards WHERE cluster_id = $1", &[&cluster], |row| {
                    Ok((parsed_at(row, 0)?, parsed_at(row, 1)?))
                })?,
                posts: sql.all(posts, &[&cluster, &now], |row| Ok((parsed_at(row, 0)?, parsed_at(row, 1)?, row.get(2)?)))?,
            })
        })
        .await
    }

    pub(crate) async fn create_post(&self, board: BoardId, post: Post, news: &News) -> Result<Post, StoreError> {
        let (document, cap) = (to_json(&post)?, self.cap);
        self.write_news(news, move |sql| {
            cap.check(sql)?;
            let number = take_place(sql, board, post.created_at)?;
            let point = post.props.place.as_ref().and_then(Place::point);
            sql.execute(
                "INSERT INTO posts (id, board_id, number, expires_at, has_place, lat, lon, lang, document)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                &[
                    &post.id.to_string(),
                    &board.to_string(),
                    &number,
                    &post.expires_at,
                    &post.props.place.is_some(),
                    &point.map(Point::lat),
                    &point.map(Point::lon),
                    &post.props.lang.as_ref().map(|lang| UserText(lang.as_str())),
                    &document,
                ],
            )?;
            Ok(post)
        })
        .await
    }

    pub(crate) async fn delete_post(&self, board: BoardId, id: PostId, news: &News) -> Result<(), StoreError> {
        self.write_news(news, move |sql| delete(sql, board, id)?.then_some(()).ok_or(StoreError::NoPost)).await
    }

    /// For the operator. Says whether the post existed.
    pub(crate) async fn take_down_post(&self, post: PostId) -> Result<bool, StoreError> {
        let now = self.clock.unix_secs();
        let query =
            "SELECT cluster_id, board_id, slug FROM posts JOIN boards ON boards.id = board_id WHERE posts.id = $1";
        self.write(move |sql| {
            let home = sql.first(query, &[&post.to_string()], |row| {
                Ok((parsed_at(row, 0)?, parsed_at(row, 1)?, parsed_at(row, 2)?))
            })?;
            let Some((cluster, board, slug)) = home else { return Ok(false) };
            let found = delete(sql, board, post)?;
            if found && clusters::find(sql, cluster)?.is_some_and(|record| record.card.boards_enabled) {
                notify(sql, &Notice::Cluster(cluster, Change::post_deleted(board, slug, post)), now)?;
            }
            Ok(found)
        })
        .await
    }

    /// Deletes a batch of expired posts.
    pub(crate) async fn sweep(&self) -> Result<Swept, StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            let query = "SELECT board_id FROM posts WHERE expires_at <= $1 LIMIT $2";
            let mut due: Vec<BoardId> = sql.all(query, &[&now, &SWEEP_BATCH], |row| parsed_at(row, 0))?;
            let swept = if due.len() < SWEEP_BATCH { Swept::All } else { Swept::Some };
            due.sort_unstable();
            due.dedup();
            for board in due {
                delete_expired(sql, board, now)?;
            }
            Ok(swept)
        })
        .await
    }
}

/// Reads `has_place, lat, lon, lang` from the column `first` on.
fn own_props(row: &Row<'_>, first: usize) -> Result<PostProps, DatabaseError> {
    let point =
        row.get::<Option<f64>>(first + 1)?.zip(row.get(first + 2)?).and_then(|(lat, lon)| Point::new(lat, lon).ok());
    let place = point.map_or(Place::Nowhere, |point| Place::At { point, label: None });
    Ok(PostProps {
        place: row.get::<bool>(first)?.then_some(place),
        lang: row.get::<Option<&str>>(first + 3)?.and_then(|lang| lang.parse().ok()),
    })
}

/// Counts one more post against the board's quota, and returns its number.
fn take_place(sql: &Sql<'_>, board: BoardId, now: u64) -> Result<u64, StoreError> {
    let take = || {
        sql.first(
            "UPDATE boards SET post_count = post_count + 1, last_post = last_post + 1
             WHERE id = $1 AND post_count < $2 RETURNING last_post",
            &[&board.to_string(), &MAX_POSTS],
            |row| row.get(0),
        )
    };
    if let Some(number) = take()? {
        return Ok(number);
    }
    boards::find(sql, board)?.ok_or(StoreError::NoBoard)?;
    delete_expired(sql, board, now)?;
    take()?.ok_or(StoreError::TooManyPosts)
}

fn delete(sql: &Sql<'_>, board: BoardId, id: PostId) -> Result<bool, StoreError> {
    let deleted = delete_counted(sql, board, "DELETE FROM posts WHERE board_id = $1 AND id = $2", &id.to_string())?;
    Ok(deleted > 0)
}

fn delete_expired(sql: &Sql<'_>, board: BoardId, now: u64) -> Result<usize, StoreError> {
    delete_counted(sql, board, "DELETE FROM posts WHERE board_id = $1 AND expires_at <= $2", &now)
}

/// Runs a `DELETE` on the board in `$1`, and gives the places back to its quota.
fn delete_counted(
    sql: &Sql<'_>,
    board: BoardId,
    statement: &str,
    second: &dyn hedgerow_store::ToValue,
) -> Result<usize, StoreError> {
    let board = board.to_string();
    let deleted = sql.execute(statement, &[&board, second])?;
    sql.execute("UPDATE boards SET post_count = post_count - $2 WHERE id = $1", &[&board, &deleted])?;
    Ok(deleted)
}
