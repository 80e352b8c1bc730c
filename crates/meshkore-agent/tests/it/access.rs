use hedgerow_serve::ManualClock;
use meshkore_agent::{Access, Allow, builtin};
use meshkore_wire::hub::{RequestSignature, SignedParts};
use meshkore_wire::keys::SigningKey;
use serde_json::json;

use crate::{ANN, agent_with, answer, serve, serve_router};

#[tokio::test]
async fn a_skills_own_token_opens_that_skill_alone() {
    let closed = |allow| Access::Closed(allow);
    let skills = [
        builtin::echo().access(closed(Allow::default().token("own"))),
        builtin::time().access(closed(Allow::default())),
    ];
    let agent = serve(agent_with(skills));
    for (token, echo, time) in
        [(None, 401, 401), (Some("guess"), 401, 401), (Some("own"), 200, 401), (Some(ANN), 200, 200)]
    {
        assert_eq!(agent.ask("/v1/echo", token, json!({})).await.0, echo);
        assert_eq!(agent.ask("/v1/time", token, json!({})).await.0, time);
        assert_eq!(agent.ask("/tasks/send", token, json!({ "message": { "parts": [{ "text": "a" }] } })).await.0, echo);
    }
}

#[tokio::test]
async fn a_listed_key_signs_one_request_once() {
    const NOW: u64 = 1_800_000_000;
    let (listed, other) = (SigningKey::from_seed(&[1; 32]), SigningKey::from_seed(&[2; 32]));
    let skill = builtin::echo().access(Access::Closed(Allow::default().key(listed.verifying_key().into())));
    let agent = agent_with([skill]).clock(ManualClock::at_unix_secs(NOW - 1).clock());
    let agent =
        serve_router(|url| axum::Router::new().nest("/in", agent.build(&format!("{url}/in")).unwrap().router()));

    for (key, body, time, nonce, status) in [
        (&listed, "{}", NOW, "one", 200),
        (&listed, "{}", NOW, "one", 401),
        (&listed, "{ }", NOW, "two", 401),
        (&listed, "{}", NOW + 120, "two", 401),
        // An earlier run could have taken these.
        (&listed, "{}", NOW - 1, "two", 401),
        (&listed, "{}", NOW - 60, "two", 401),
        (&other, "{}", NOW, "two", 401),
        (&listed, "{}", NOW, "two", 200),
    ] {
        let signed = SignedParts { method: "POST", path: "/in/v1/echo", body: body.as_bytes() };
        let header = RequestSignature::sign(key, signed, time, nonce).to_string();
        assert_eq!(
            answer(agent.request("/in/v1/echo", None, &json!({})).header("meshkore-sig", header)).await.0,
            status
        );
    }
}
