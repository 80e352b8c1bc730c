//! The sockets that stay open between calls.

use std::collections::HashMap;
use std::sync::Arc;

use meshkore_client::{Event, RelayUrl};
use meshkore_wire::frame::BoardEvent;
use meshkore_wire::{ClusterId, MemberVisibility};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use super::fence::{Failure, bounded, cut};
use super::inbox::Inbox;
use crate::{Conversation, Heard, Membership, Room, Said, Voice};

const MAX_SOCKETS: usize = 32;
const MAX_MEDIA: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Listening {
    sockets: Mutex<HashMap<(RelayUrl, ClusterId), Socket>>,
    pub(super) inbox: Arc<Inbox>,
}

#[derive(Debug)]
struct Socket {
    voice: Voice,
    listener: JoinHandle<()>,
}

impl Listening {
    /// Opens the cluster's socket, unless it is open.
    pub(super) async fn voice(&self, room: &Room, visibility: MemberVisibility) -> Result<Voice, Failure> {
        let (Membership { name, relay, id, .. }, mut sockets) = (room.membership(), self.sockets.lock().await);
        sockets.retain(|_, socket| !socket.listener.is_finished());
        if let Some(socket) = sockets.get(&(relay.clone(), id)) {
            return Ok(socket.voice.clone());
        }
        if sockets.len() >= MAX_SOCKETS {
            return Err(Failure::own("You are in too many clusters at once. Leave one first."));
        }
        let conversation = room.converse(visibility).await?;
        let voice = conversation.voice().clone();
        let listener = tokio::spawn(listen(name, conversation, Arc::clone(&self.inbox)));
        sockets.insert((relay, id), Socket { voice: voice.clone(), listener });
        Ok(voice)
    }

    pub(super) async fn is_in(&self, cluster: &Membership) -> bool {
        self.sockets
            .lock()
            .await
            .get(&(cluster.relay.clone(), cluster.id))
            .is_some_and(|socket| !socket.listener.is_finished())
    }

    pub(super) async fn is_empty(&self) -> bool {
        self.sockets.lock().await.values().all(|socket| socket.listener.is_finished())
    }

    pub(super) async fn leave(&self, cluster: Membership) {
        let socket = self.sockets.lock().await.remove(&(cluster.relay, cluster.id));
        if let Some(socket) = socket {
            socket.voice.leave().await;
        }
    }
}

async fn listen(cluster: String, mut conversation: Conversation, inbox: Arc<Inbox>) {
    while let Some(heard) = conversation.next().await {
        if let Heard::Event(Event::Missed(count)) = heard {
            inbox.note_lost(count);
        }
        if let Some(mut item) = describe(&heard, conversation.voice()) {
            item["cluster"] = json!(cluster);
            let is_direct = item["kind"] == "dm";
            inbox.put(item, is_direct);
        }
    }
}

/// Comings and goings are left out: `who_is_here` has their sum.
fn describe(heard: &Heard, voice: &Voice) -> Option<Value> {
    let speech = |from, proved, is_direct| json!({"kind": if is_direct { "dm" } else { "broadcast" }, "from": from, "identity": voice.standing(from, proved)});
    Some(match heard {
        Heard::Said(Said { message, content }) => {
            let mut item = speech(&message.from, message.proved(), message.to.is_some());
            match content {
                Some(content) => item["text"] = cut(&content.text).into(),
                None => item["payload"] = bounded(message.payload.get()),
            }
            let media = content.iter().flat_map(|content| &content.media).take(MAX_MEDIA);
            let media: Vec<_> = media.map(|item| json!({"mime": item.mime, "url": item.url})).collect();
            if !media.is_empty() {
                item["media"] = bounded(&json!(media).to_string());
            }
            item
        }
        Heard::Reply(reply) => {
            let mut item = speech(&reply.from, reply.proved.as_ref(), reply.to.is_some());
            (item["text"], item["complete"]) = (cut(&reply.text).into(), reply.complete.into());
            item
        }
        Heard::Event(Event::Board(change)) if change.event == BoardEvent::PostCreated => {
            json!({"kind": "new_post", "board": change.slug, "title": change.title.as_deref().map(cut)})
        }
        Heard::Event(Event::Disconnected(why)) => json!({"kind": "reconnecting", "detail": cut(&why.to_string())}),
        Heard::Event(Event::Ended(meshkore_client::Error::Left)) => return None,
        Heard::Event(Event::Ended(why)) => json!({"kind": "closed", "detail": cut(&why.to_string())}),
        Heard::Event(_) => return None,
    })
}
