//! No body between peers makes its reader panic, and what is read survives being written again.
#![no_main]

use std::fmt::Debug;

use meadow_events::api::Auth;
use meadow_events::json::{FromJson, Invalid, ToJson, from_slice};
use meadow_events::peer::*;
use meadow_events::{Document, NodeId, Report, Unverified, Value};

fn survives<T: Debug + PartialEq + ToJson + for<'a> FromJson<'a>>(read: Result<T, Invalid>) {
    if let Ok(body) = read {
        assert_eq!(from_slice(body.to_json().as_bytes()), Ok(body));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(document) = Document::parse(bytes) else { return };
    let body = document.root();
    let _ = Auth::<NodeId>::read(body).map(|auth| auth.verify(auth.caller.key().decode(), 0));
    survives(Hello::read(body));
    survives(PushAnswer::read(body));
    survives(ListRequest::parse(body));
    survives(RoomList::read(body));
    survives(AgentList::read(body));
    survives(SinceRequest::parse(body));
    survives(ChainRequest::read(body));
    survives(ContentRequest::parse(body));
    survives(ContentAnswer::read(body));
    let _ = (SinceAnswer::<Vec<Value>>::read(body), ChainAnswer::<Vec<Value>>::read(body));
    let _ = ReportList::<Value>::read(body);
    if let Ok(PushRequest { events, reports }) = PushRequest::parse(body) {
        let (events, reports) = (events.unwrap_or_default(), reports.unwrap_or_default());
        assert!(events.len() + reports.len() <= MAX_PUSHED);
        events.into_iter().for_each(|event| drop(Unverified::from_value(event).and_then(Unverified::verify)));
        for report in reports {
            assert!(Report::verify(report).ok().is_none_or(|verified| Some(verified.id()) == Report::id_of(report)));
        }
    }
});
