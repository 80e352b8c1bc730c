use std::time::Duration;

use meshkore_agent::{Caller, Command, Failure, Object, Skill};
use serde_json::{Value, json};

use crate::{ANN, agent_with};

async fn run(script: &str, input: Value, timeout: Duration) -> Result<Value, Failure> {
    let skill = Skill::command("script", "Runs.", Command::new("sh", ["-c", script])).timeout(timeout);
    let agent = agent_with([skill]).build("http://agent.example").unwrap();
    assert_eq!(agent.call(&Caller::Anonymous, None, Object::new()).await.unwrap_err().status(), 401);
    agent.call(&Caller::Bearer(ANN.into()), None, serde_json::from_value(input).unwrap()).await.map(Value::from)
}

const AMPLE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn input_is_data_and_output_is_json_or_text() {
    let input = json!({ "prompt": "$(echo no); `echo no`", "more than a pipe holds": "x".repeat(300_000) });
    assert_eq!(run("cat", input.clone(), AMPLE).await, Ok(input.clone()));
    assert_eq!(run("echo 42", input, AMPLE).await, Ok(json!({ "text": "42" })));
    assert_eq!(run("echo '[1]'", json!({}), AMPLE).await, Ok(json!({ "result": [1] })));

    let refuse = r#"echo '{"error":"missing_fields","need":["city"]}'; exit 1"#;
    assert_eq!(run(refuse, json!({}), AMPLE).await, Err(Failure::Missing(vec!["city".into()])));
}

#[tokio::test]
async fn the_agents_variables_are_not_inherited() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert_eq!(run("echo \"<$CARGO_MANIFEST_DIR>\"", json!({}), AMPLE).await, Ok(json!({ "text": "<>" })));
}

#[tokio::test]
async fn one_that_crashes_floods_or_hangs_fails() {
    let crashed = run("echo private >&2; exit 3", json!({}), AMPLE).await.unwrap_err().to_string();
    assert!(crashed.contains('3') && !crashed.contains("private"), "{crashed}");
    assert_eq!(run("cat /dev/zero", json!({}), AMPLE).await, Err(Failure::Flooded(1 << 20)));
    let brief = Duration::from_millis(100);
    assert_eq!(run("cat /dev/zero >&2", json!({}), brief).await, Err(Failure::TimedOut(brief)));
}

#[tokio::test]
async fn what_it_leaves_running_ends_with_it() {
    // The sleeper holds standard output open, so the call can end in time only if it is killed.
    assert_eq!(run("sleep 100 & echo done", json!({}), AMPLE).await, Ok(json!({ "text": "done" })));
}
