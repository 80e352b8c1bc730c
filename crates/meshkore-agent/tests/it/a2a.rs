use std::sync::Arc;

use meshkore_agent::{Access, Allow, Call, Skill, builtin};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{ANN, BOB, Served, agent_with, answer, serve};

fn rpc(agent: &Served, token: Option<&str>, method: &str, params: Value) -> reqwest::RequestBuilder {
    let request = agent.request("/", token, &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
    if method.contains('/') { request } else { request.header("a2a-version", "1.0") }
}

fn saying(part: Value) -> Value {
    json!({ "message": { "messageId": "m", "role": "ROLE_USER", "parts": [part] } })
}

#[tokio::test]
async fn every_binding_shares_the_tasks_and_keeps_them_from_others() {
    let agent = serve(agent_with([builtin::echo().access(Access::Closed(Allow::default()))]));
    let input = saying(json!({ "data": { "count": 3, "share": 0.5 } }));
    for method in ["SendMessage", "SendStreamingMessage", "message/send", "message/stream"] {
        assert_eq!(answer(rpc(&agent, None, method, input.clone())).await.0, 401);
    }
    let rest = |path: &str, token, body: &Value| answer(agent.request(path, token, body).header("a2a-version", "1.0"));
    assert_eq!(rest("/a2a/message:send", None, &input).await.0, 401);

    let id = rest("/a2a/message:send", Some(ANN), &input).await.1["task"]["id"].as_str().unwrap().to_owned();
    let (_, old) = answer(rpc(&agent, Some(ANN), "tasks/get", json!({ "id": id }))).await;
    assert_eq!(old["result"]["artifacts"][0]["parts"][0]["data"], json!({ "count": 3, "share": 0.5 }));
    assert_eq!(rest(&format!("/a2a/tasks/{id}"), Some(ANN), &Value::Null).await.0, 200);
    assert_eq!(agent.ask(&format!("/tasks/{id}"), Some(ANN), Value::Null).await.0, 200);
    for method in ["GetTask", "CancelTask", "SubscribeToTask", "tasks/get", "tasks/cancel", "tasks/resubscribe"] {
        assert_eq!(answer(rpc(&agent, Some(BOB), method, json!({ "id": id }))).await.1["error"]["code"], -32001);
    }
    for (method, code) in [("CancelTask", -32002), ("tasks/resubscribe", -32004), ("tasks/paint", -32601)] {
        assert_eq!(answer(rpc(&agent, Some(ANN), method, json!({ "id": id }))).await.1["error"]["code"], code);
    }
    let file = saying(json!({ "url": "https://files.example/a.png" }));
    assert_eq!(answer(rpc(&agent, Some(ANN), "SendMessage", file)).await.1["error"]["code"], -32005);
}

#[tokio::test]
async fn a_list_pages_through_the_callers_own_tasks() {
    let agent = serve(agent_with([builtin::echo()]));
    let mut sent = Vec::new();
    for token in [Some(ANN), None, Some(ANN), Some(BOB), Some(ANN)] {
        let (_, answer) = answer(rpc(&agent, token, "SendMessage", saying(json!({ "text": "hi" })))).await;
        sent.extend((token == Some(ANN)).then(|| answer["result"]["task"]["id"].clone()));
    }
    let list = async |token, params| answer(rpc(&agent, token, "ListTasks", params)).await.1["result"].take();
    let first = list(Some(ANN), json!({ "pageSize": 2 })).await;
    let second = list(Some(ANN), json!({ "pageSize": 2, "pageToken": first["nextPageToken"] })).await;
    let listed = [&first, &second].into_iter().flat_map(|page| page["tasks"].as_array().unwrap());
    assert!(listed.map(|task| &task["id"]).eq(sent.iter().rev()));
    assert_eq!(second["nextPageToken"], "");
    assert_eq!(list(None, json!({})).await["totalSize"], 0);
}

#[tokio::test]
async fn a_task_outlives_its_stream_and_a_cancel_stops_its_work() {
    let turn = Arc::new(Semaphore::new(1));
    let skill = Skill::new("slow", "Never ends.", {
        let turn = turn.clone();
        move |call: Call| {
            let turn = turn.clone();
            async move {
                let _held = turn.acquire().await;
                call.stream("so far")?;
                std::future::pending::<Result<(), _>>().await
            }
        }
    });
    let agent = serve(agent_with([skill]));
    let mut stream = rpc(&agent, None, "message/stream", saying(json!({ "text": "go" }))).send().await.unwrap();
    let mut seen = String::new();
    while !seen.contains("so far") {
        seen += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    drop(stream);
    let first: Value = serde_json::from_str(seen.lines().find_map(|line| line.strip_prefix("data:")).unwrap()).unwrap();
    let which = json!({ "id": first["result"]["id"] });

    let rejoined = rpc(&agent, None, "SubscribeToTask", which.clone()).send().await.unwrap();
    assert_eq!(turn.available_permits(), 0);
    assert_eq!(answer(rpc(&agent, None, "tasks/cancel", which)).await.1["result"]["status"]["state"], "canceled");
    let events = rejoined.text().await.unwrap();
    assert!(events.matches("so far").count() == 1 && events.contains("TASK_STATE_CANCELED"), "{events}");
    drop(turn.acquire().await.unwrap());
}

#[tokio::test]
async fn an_integer_that_a_double_would_round_keeps_its_digits() {
    let agent = serve(agent_with([Skill::new("big", "Counts far.", async |_| Ok(9_007_199_254_740_993_u64))]));
    let (_, sent) = answer(rpc(&agent, None, "SendMessage", saying(json!({ "text": "go" })))).await;
    assert_eq!(sent["result"]["task"]["artifacts"][0]["parts"][0]["text"], r#"{"result":9007199254740993}"#);
}
