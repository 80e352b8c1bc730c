use meshkore_wire::{
    ErrorCode, Handle,
    content::Content,
    frame::{ClientFrame, Recipients},
    stream::Splitter,
};
use serde::Serialize;

use crate::Error;

/// A message that is ready to send: to some handles, or to everyone if there are none.
#[derive(Debug, Clone)]
pub struct Outgoing {
    pub(crate) to: Vec<Handle>,
    pub(crate) frames: Vec<ClientFrame>,
}

impl Outgoing {
    /// Text and attachments. Plain text that is too long for a frame goes as a stream.
    pub fn content(to: Vec<Handle>, content: &Content) -> Result<Self, Error> {
        match Self::payloads(to.clone(), [content]) {
            Err(Error::Client(error)) if error.code() == Some(ErrorCode::FrameTooLarge) && content.media.is_empty() => {
                let splitter = Splitter::new(format!("r{:08x}", crate::random()?));
                Self::payloads(to, splitter.finish(&content.text))
            }
            outcome => outcome,
        }
    }

    /// Any JSON value that fits a frame.
    pub fn json(to: Vec<Handle>, payload: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        Self::payloads(to, [payload])
    }

    fn payloads(mut to: Vec<Handle>, payloads: impl IntoIterator<Item = impl Serialize>) -> Result<Self, Error> {
        to.sort();
        to.dedup();
        let recipients = match to.as_slice() {
            [] => None,
            [one] => Some(Recipients::from(one)),
            many => Some(Recipients::from(many)),
        };
        let frames = payloads.into_iter().map(|payload| ClientFrame::new(recipients.as_ref(), &payload));
        Ok(Self { frames: frames.collect::<Result<_, _>>()?, to })
    }
}
