//! A served agent on a cluster's Wall.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use meshkore_agent::{Agent, Ask, Caller};
use meshkore_client::Event;
use meshkore_wire::{Handle, MemberVisibility, Visibility};
use tokio::task::JoinSet;

use crate::{Error, Heard, Outgoing, Room, Said};

/// Further messages wait in the client's bounded queue.
const MAX_AT_ONCE: usize = 32;

pub(super) async fn attend(name: String, room: Room, agent: Agent) {
    let pauses = ExponentialBuilder::new().with_max_delay(Duration::from_secs(15)).with_jitter().without_max_times();
    let join = || room.converse(MemberVisibility::default());
    let mut conversation = match join.retry(pauses).when(Error::is_transient).await {
        Ok(conversation) => conversation,
        Err(error) => return tracing::error!("cannot join {name}: {:?}", error.to_string()),
    };
    tracing::info!("answering direct messages in {name} as {}", agent.id());
    // Anyone can take any handle, so being let in is all that is known of a peer.
    let caller = match room.membership().visibility {
        Visibility::Private => Caller::Member(name.clone()),
        Visibility::Public => Caller::Anonymous,
    };

    let mut at_work = JoinSet::new();
    loop {
        tokio::select! {
            heard = conversation.next(), if at_work.len() < MAX_AT_ONCE => match heard {
                None => return,
                Some(Heard::Event(Event::Ended(why))) => tracing::error!("out of {name}: {:?}", why.to_string()),
                Some(heard) => if let Some((from, ask)) = request(heard).filter(|(from, _)| *from != agent.id().as_str()) {
                    at_work.spawn(reply(agent.clone(), caller.clone(), format!("{name}/{from}"), from, ask));
                },
            },
            Some(done) = at_work.join_next() => if let Ok(Some(reply)) = done {
                // The Wall keeps nothing for a peer who has left, so the ack changes nothing.
                drop(conversation.voice().submit(&reply).await);
            },
        }
    }
}

/// Only a whole direct message is a request.
fn request(heard: Heard) -> Option<(Handle, Ask)> {
    match heard {
        Heard::Said(Said { message, content }) if message.to.is_some() => {
            let ask = match serde_json::from_str(message.payload.get()) {
                Ok(payload) => Ask::from_payload(payload)?,
                Err(_) => Ask::from_text(&content?.text),
            };
            Some((message.from, ask))
        }
        Heard::Reply(long) if long.to.is_some() && long.complete => Some((long.from, Ask::from_text(&long.text))),
        _ => None,
    }
}

async fn reply(agent: Agent, caller: Caller, peer: String, to: Handle, ask: Ask) -> Option<Outgoing> {
    let outcome = agent.answer(&peer, &caller, ask).await?;
    Outgoing::content(vec![to], &Ask::reply_text(&outcome).into()).ok()
}
