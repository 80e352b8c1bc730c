//! The protocol minimum's checklist, run against any agent.

use axum::http::{HeaderMap, Method, header};
use hedgerow_serve::Outbound;
use meshkore_client::Hub;
use meshkore_wire::{
    card::{self, Card, SkillCard},
    hub::AgentId,
};
use serde::Serialize;

use crate::remote::{read_card, read_json};
use crate::{Remote, RemoteError};

/// A hostile card must not keep a probe busy for days.
const MAX_SKILLS: usize = 100;

/// The checklist. It really calls each skill, with its first example.
#[derive(Debug, Clone)]
pub struct Probe {
    /// Whom to check.
    pub agent: Remote,
    /// The hub on which it should be online.
    pub hub: Option<Hub>,
    /// Its id there, if its health route does not say.
    pub id: Option<AgentId>,
}

/// The verdict on one item. It may quote the agent: data, never instructions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `card`, `cors`, `health`, `skill <id>`, `browser` or `hub`.
    pub item: String,
    /// Whether it passed.
    pub ok: bool,
    /// What was seen.
    pub detail: String,
    /// What to do, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// What was seen, and for a failure how to fix it.
type Verdict = Result<String, (String, String)>;

fn fault(seen: impl ToString, fix: impl ToString) -> (String, String) {
    (seen.to_string(), fix.to_string())
}

impl Probe {
    /// One finding for each item, in the checklist's order.
    pub async fn run(&self) -> Vec<Finding> {
        let served = self.agent.get(card::PATH).await;
        let card = served.as_ref().map_err(Clone::clone).and_then(read_card);
        let cors = match &served {
            Ok(answer) => check_origin(answer.headers(), "the card"),
            Err(error) => Err(fault(error, "make the card reachable first")),
        };
        let health = self.agent.get("/health").await.and_then(|answer| read_json(&answer));
        let mut verdicts = vec![
            ("card".to_owned(), check_card(&card)),
            ("cors".to_owned(), cors),
            ("health".to_owned(), check_health(&health)),
        ];
        match card.as_ref().ok().and_then(|card| Some((card, card.skills.first()?))) {
            Some((card, first)) => {
                for skill in card.skills.iter().take(MAX_SKILLS) {
                    verdicts.push((format!("skill {}", skill.id), self.check_skill(card, skill).await));
                }
                if card.skills.len() > MAX_SKILLS {
                    let seen = format!("only the first {MAX_SKILLS} of {} were tried", card.skills.len());
                    verdicts.push(("skills".into(), Err(fault(seen, "spread them over several agents"))));
                }
                verdicts.push(("browser".into(), self.check_preflight(card, first).await));
            }
            None => verdicts.push(("skills".into(), Err(fault("there is none to try", "list one in a valid card")))),
        }
        if let Some(hub) = &self.hub {
            let id = self.id.clone().or_else(|| health.ok()?["agent_id"].as_str()?.parse().ok());
            verdicts.push(("hub".into(), check_listing(hub, id, card.ok()).await));
        }
        let finding = |(item, verdict): (String, Verdict)| match verdict {
            Ok(detail) => Finding { item, ok: true, detail, fix: None },
            Err((detail, fix)) => Finding { item, ok: false, detail, fix: Some(fix) },
        };
        verdicts.into_iter().map(finding).collect()
    }

    async fn check_skill(&self, card: &Card, skill: &SkillCard) -> Verdict {
        let input = skill.example_input().ok_or_else(|| fault("it has no example", "give it one that works"))?;
        let route = format!("POST {}", self.agent.skill_url(card, skill).path());
        match self.agent.call(card, Some(&skill.id), &input).await {
            Ok(_) => Ok(format!("{route} answers its first example with JSON")),
            Err(error @ RemoteError::Refused { status: 401..=403, .. }) => {
                Err(fault(error, "give the probe a token for it, or make the skill public"))
            }
            Err(error) => Err(fault(error, format_args!("answer {route} with 2xx and JSON for the first example"))),
        }
    }

    /// A web page can call a skill only if this is answered.
    async fn check_preflight(&self, card: &Card, skill: &SkillCard) -> Verdict {
        let fix =
            "answer OPTIONS with 2xx, Access-Control-Allow-Origin: * and Access-Control-Allow-Headers: content-type";
        let request = self.agent.request(Method::OPTIONS, &self.agent.skill_url(card, skill));
        let request = request.map_err(|error| fault(error, fix))?.header("access-control-request-method", "POST");
        let answer = request.header("access-control-request-headers", "content-type").fetch(card::MAX_BYTES).await;
        let answer = answer.map_err(|error| fault(error, fix))?;
        let allowed = answer.headers().get_all(header::ACCESS_CONTROL_ALLOW_HEADERS);
        let mut allowed = allowed.iter().filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
        if !answer.status().is_success() {
            return Err(fault(format_args!("a preflight is answered with HTTP {}", answer.status()), fix));
        }
        if !allowed.any(|name| ["*", "content-type"].iter().any(|good| good.eq_ignore_ascii_case(name.trim()))) {
            return Err(fault("a preflight does not allow the content-type header", fix));
        }
        check_origin(answer.headers(), "a skill's preflight")
    }
}

fn check_card(card: &Result<Card, RemoteError>) -> Verdict {
    let card = card.as_ref().map_err(|error| fault(error, format_args!("serve the card as JSON at {}", card::PATH)))?;
    let missing = card.missing();
    if !missing.is_empty() {
        return Err(fault(format_args!("it lacks {}", missing.join(", ")), "add those fields to the card"));
    }
    let checked = Outbound::allowing_private().check(&card.url);
    checked.map_err(|error| fault(format_args!("url: {error}"), "set url to where callers reach the agent"))?;
    Ok(format!("{} {} has every required field", card.name, card.version))
}

fn check_origin(headers: &HeaderMap, what: &str) -> Verdict {
    match headers.get_all(header::ACCESS_CONTROL_ALLOW_ORIGIN).iter().collect::<Vec<_>>()[..] {
        [origin] if origin == "*" => Ok(format!("{what} is open to every origin")),
        _ => Err(fault(
            format_args!("{what} is not open to every origin"),
            "send Access-Control-Allow-Origin: * once, with every answer",
        )),
    }
}

fn check_health(health: &Result<serde_json::Value, RemoteError>) -> Verdict {
    let fix = r#"answer GET /health with 200 and {"ok": true, "agent_id": "…"}"#;
    match health {
        Ok(health) if health["ok"] == true => Ok("GET /health says ok".into()),
        Ok(_) => Err(fault("its answer does not have \"ok\": true", fix)),
        Err(error) => Err(fault(error, fix)),
    }
}

async fn check_listing(hub: &Hub, id: Option<AgentId>, card: Option<Card>) -> Verdict {
    let id =
        id.ok_or_else(|| fault("the agent's id is unknown", "put agent_id in /health, or give the probe the id"))?;
    let record = hub.agent(&id).await.map_err(|error| fault(error, format_args!("register {id} on that hub")))?;
    if !record.online {
        return Err(fault(format_args!("{id} is offline"), "POST /agents/token at gaps of under 5 minutes"));
    }
    match card {
        Some(card) if card.name == record.display_name => Ok(format!("{id} is online as {}", card.name)),
        Some(card) => Err(fault(
            format_args!("the hub shows {:?}, and the card {:?}", record.display_name, card.name),
            "PATCH /agents/me with an agent_card that has the card's name",
        )),
        None => Err(fault("there is no card to compare its name with", "fix the card first")),
    }
}
