//! No body of the client API, in either direction, makes its reader panic, and requests survive being written again.
#![no_main]

use meadow_events::api::*;
use meadow_events::json::{FromJson, ToJson};
use meadow_events::{AgentId, Document};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(document) = Document::parse(bytes) else { return };
    let body = document.root();
    let _ = Auth::<AgentId>::read(body).map(|auth| auth.verify(auth.caller.key().decode(), 0));
    let _ = (SyncRequest::parse(body), BatchRequest::parse(body), EventsRequest::parse(body));
    let _ = (ReportRequest::parse(body), WaitRequest::parse(body), NodeInfo::read(body));
    let _ =
        (<SyncAnswer>::read(body), <BatchAnswer>::read(body), <LookupAnswer>::read(body), <EventsAnswer>::read(body));
    if let Ok(request) = LookupRequest::parse(body) {
        let json = request.to_gateway_safe();
        assert_eq!(LookupRequest::parse(Document::parse(json.as_str().as_bytes()).unwrap().root()), Ok(request));
    }
    if let Ok(request) = RoomsRequest::parse(body) {
        let json = request.to_gateway_safe();
        assert_eq!(RoomsRequest::parse(Document::parse(json.as_str().as_bytes()).unwrap().root()), Ok(request));
    }
});
