//! Asking a peer for the content of events that came without it.

use meadow_events::ContentDigest;
use meadow_events::api::Named;
use meadow_events::json::FromJson;
use meadow_events::peer::{ContentAnswer, ContentRequest, MAX_LISTED, path};

use super::{Exchange, PeerError};

const MAX_PAGES: usize = 50;
/// The most peers that are asked for one gap before it waits.
const ASKS_IN_A_ROW: usize = 8;

impl Exchange<'_> {
    /// Goes on for as long as the peer has some of what it is asked for.
    pub(super) async fn repair_content(self) -> Result<(), PeerError> {
        let Self { node, peer } = self;
        let in_a_row = node.peers.all().iter().filter(|peer| peer.rest(node).is_zero()).count().clamp(1, ASKS_IN_A_ROW);
        for _ in 0..MAX_PAGES {
            let unless_asked = (in_a_row > 1).then_some(peer.url.as_str());
            let gaps = node.store.read(|view| view.due_gaps(node.now(), unless_asked, MAX_LISTED))?;
            if gaps.is_empty() {
                break;
            }
            let request = ContentRequest { ids: gaps.iter().map(|&(id, _)| Named::Id(id)).collect() };
            let answer = match self.fetch(path::CONTENT, &request).await {
                // The oldest nodes have no such route.
                Err(PeerError::Refused(404)) => ContentAnswer::default(),
                page => ContentAnswer::read(page?.document.root())?,
            };
            let mut found = Vec::new();
            for (id, digest) in gaps.into_iter().filter(|&(id, _)| !answer.more.contains(&Named::Id(id))) {
                let mut text = answer.content.get(&Named::Id(id)).cloned();
                if text.take_if(|text| ContentDigest::of(text) != digest).is_some() {
                    peer.offended(node, "wrong_content");
                }
                found.push((id, text));
            }
            let url = peer.url.clone();
            let filled = node.write(move |writing, config| {
                let mut filled = 0;
                for (id, text) in found {
                    match text {
                        Some(text) if writing.has_room(config.max_storage_bytes)? => {
                            filled += u64::from(writing.fill_gap(id, &text)?);
                        }
                        _ => writing.postpone_gap(id, &url, in_a_row)?,
                    }
                }
                Ok(filled)
            });
            let filled = filled.await?;
            node.metrics.contents_repaired.inc_by(filled);
            if filled == 0 {
                break;
            }
        }
        Ok(())
    }
}
