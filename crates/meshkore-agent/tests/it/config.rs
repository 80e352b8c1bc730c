use meshkore_agent::{Agent, Caller, Config, Object, SetupError};
use serde_json::json;

const SKILL: &str = "[[skills]]\nid = 'ask'\ndescription = 'Asks.'\nexamples = [{ city = 'Girona' }]\n";
const URL: &str = "url = 'http://service.example'\n";

fn load(text: &str) -> Result<Agent, SetupError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Config::load(file.path())?.agent.build("https://agent.example")
}

#[tokio::test]
async fn a_file_from_windows_gives_a_priced_and_closed_agent() {
    let pricing = "[pricing]\namount = 0.05\ncurrency = 'USD'\npayment_link = 'https://pay.example'\n";
    let agent = load(&format!("\u{feff}id = 'asker'\n{pricing}{SKILL}{URL}").replace('\n', "\r\n")).unwrap();
    let card = json!(agent.card());
    assert_eq!(card["pricing"], json!({ "unit": "request", "amount": 0.05, "currency": "USD" }));
    assert_eq!(card["contact"]["payment"], "https://pay.example");
    assert_eq!(card["skills"][0]["examples"], json!([r#"{"city":"Girona"}"#]));
    assert_eq!(agent.call(&Caller::Anonymous, None, Object::new()).await.unwrap_err().status(), 401);
}

#[test]
fn a_mistake_is_named_and_no_secret_is_quoted() {
    for (rest, words) in [
        (String::new(), "either a command or a url"),
        (format!("{URL}pubic = true"), "line 7: unknown field `pubic`"),
        (format!("{URL}own_key = true"), "needs public = true"),
        (format!("{URL}timeout_secs = nan"), "timeout_secs"),
        (format!("{URL}requires = ['day']"), "its first example lacks: day"),
        (format!("{URL}{SKILL}{URL}"), "another skill has that id"),
        (format!("{URL}allow.tokens = ['s3cret']"), "16 or more"),
        (format!("{URL}allow.tokens = 's3cret'"), "expected a list"),
        (format!("{URL}allow.tokens = [s3cret]"), "line 7"),
        (format!("{URL}allow.tokens = [{{ env = 'NO_SUCH_VARIABLE' }}]"), "NO_SUCH_VARIABLE"),
        (format!("{URL}allow.clusters = ['club']"), "not in answer_clusters"),
        ("command = 'run --key s3cret'".into(), "no shell"),
        ("command = ['./absent --key s3cret']".into(), "no program"),
        ("url = 'ftp://ann:s3cret@service.example'".into(), "must start with http"),
    ] {
        let error = load(&format!("id = 'asker'\n{SKILL}{rest}")).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("s3cret"), "{rest}: {error}");
    }
}
