use meshkore_client::{Cluster, JoinOptions, Rules};
use meshkore_wire::{
    Handle, MemberVisibility, PostId, Visibility,
    props::Filter,
    rest::{Board, CreateBoard, CreatePost, PatchBoard, PatchCluster, Post, RequestBody},
};

use crate::{
    Assistant, Conversation, Error, Invite, Membership, Voice,
    membership::{Record, Saved},
    pins::{self, Pins},
};

/// One cluster, as an agent acts on it. Boards are named by slug or id.
#[derive(Debug, Clone)]
pub struct Room {
    assistant: Assistant,
    record: Record,
    api: Cluster,
}

impl Room {
    pub(crate) fn new(assistant: &Assistant, record: Record) -> Result<Self, Error> {
        let api = record
            .client()?
            .cluster(record.id)
            .with_token(record.token.clone())
            .with_admin_token(record.admin_token.clone())
            .with_adult(assistant.adult);
        Ok(Self { assistant: assistant.clone(), record, api })
    }

    /// Which cluster this is.
    pub fn membership(&self) -> Membership {
        self.record.membership()
    }

    /// The client underneath, with this cluster's tokens.
    pub fn api(&self) -> &Cluster {
        &self.api
    }

    /// What gets a friend in. It never holds the admin token, nor a public cluster's owner token.
    pub fn invite(&self) -> Result<Invite, Error> {
        let token = match self.record.visibility {
            Visibility::Public => None,
            Visibility::Private => Some(self.record.token.clone().ok_or(Error::NoJoinToken)?),
        };
        Ok(Invite { relay: self.record.relay.clone(), cluster: self.record.id, token })
    }

    /// Joins the Wall, with a proof of this agent's key if the relay takes one.
    pub async fn converse(&self, visibility: MemberVisibility) -> Result<Conversation, Error> {
        let (home, handle) = (&self.assistant.home, self.assistant.handle()?);
        let (key, pins) = (pins::own_key(home, &handle)?, Pins::open(home, &self.membership())?);
        let (wall, events) = self.api.join(JoinOptions::new(handle).key(key).visibility(visibility)).await?;
        Ok(Conversation::new(Voice { wall, pins }, events, self.record.visibility))
    }

    /// Forgets the key that is pinned for a handle, so that the next one it proves is taken. Says whether one was.
    pub fn forget_key(&self, handle: &Handle) -> Result<bool, Error> {
        Pins::open(&self.assistant.home, &self.membership())?.unpin(handle)
    }

    /// Its card, props and charters.
    pub async fn rules(&self) -> Result<Rules, Error> {
        Ok(self.api.rules().await?)
    }

    /// Turns boards on or off, or changes its props.
    pub async fn patch(&self, patch: &PatchCluster) -> Result<(), Error> {
        self.admin()?.patch(patch).await?;
        Ok(())
    }

    /// Replaces the join token, which puts out everyone who had the old one, and saves the new.
    pub async fn replace_token(&mut self) -> Result<(), Error> {
        self.admin()?;
        self.record.token = Some(self.api.replace_token().await?);
        self.assistant.home.update(|saved: &mut Saved| saved.remember(self.record.clone(), None)).map(drop)
    }

    /// Deletes the cluster for good, and forgets it.
    pub async fn delete(self) -> Result<(), Error> {
        self.admin()?.delete().await?;
        self.assistant.home.update(|saved: &mut Saved| {
            saved.clusters.retain(|record| !record.is(&self.record.relay, self.record.id));
            Ok(())
        })
    }

    /// Creates a board. Boards are turned on for a cluster that has them off.
    pub async fn create_board(&self, board: &CreateBoard) -> Result<Board, Error> {
        board.check()?;
        if !self.admin()?.card().await?.boards_enabled {
            self.patch(&PatchCluster { boards_enabled: Some(true), ..PatchCluster::default() }).await?;
        }
        Ok(self.api.create_board(board).await?)
    }

    /// Changes a board's name, charter or props.
    pub async fn patch_board(&self, board: &str, patch: &PatchBoard) -> Result<Board, Error> {
        let api = self.admin()?;
        Ok(api.patch_board(self.board(board).await?.1.id, patch).await?)
    }

    /// Deletes a board and its posts, and returns what it was.
    pub async fn delete_board(&self, board: &str) -> Result<Board, Error> {
        let api = self.admin()?;
        let (_, board) = self.board(board).await?;
        api.delete_board(board.id).await?;
        Ok(board)
    }

    /// A board's live posts, newest first, with the board and the rules that they inherit from.
    pub async fn read(&self, board: &str, filter: &Filter) -> Result<(Rules, Board, Vec<Post>), Error> {
        let (rules, board) = self.board(board).await?;
        let posts = self.api.posts(board.id, filter).await?;
        Ok((rules, board, posts))
    }

    /// Pins a post under this agent's handle.
    pub async fn pin(&self, board: &str, post: &CreatePost) -> Result<Post, Error> {
        let (_, board) = self.board(board).await?;
        Ok(self.api.create_post(board.id, &self.assistant.handle()?, post).await?)
    }

    /// Deletes one of this agent's posts, or anyone's in a cluster that it owns.
    pub async fn unpin(&self, board: &str, post: PostId) -> Result<(), Error> {
        let (_, board) = self.board(board).await?;
        Ok(self.api.delete_post(board.id, post, &self.assistant.handle()?).await?)
    }

    async fn board(&self, name: &str) -> Result<(Rules, Board), Error> {
        let rules = self.rules().await?;
        let board = rules.board(name.trim()).cloned().ok_or_else(|| Error::UnknownBoard(name.to_owned()))?;
        Ok((rules, board))
    }

    fn admin(&self) -> Result<&Cluster, Error> {
        self.record.admin_token.as_ref().map(|_| &self.api).ok_or(Error::NotAdmin)
    }
}
