//! Runs the conformance vectors under the folder in `MEADOW_VECTORS`. A file's kind is told by its shape.
#![cfg(test)]

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use meadow_events::json::ToJson;
use meadow_events::*;
use serde_json::{Value as Json, json};

#[test]
#[ignore = "needs MEADOW_VECTORS, a folder of vectors"]
fn every_vector_passes() {
    let files = json_files(Path::new(&std::env::var_os("MEADOW_VECTORS").expect("MEADOW_VECTORS is not set")));
    assert!(!files.is_empty(), "there is no JSON file under MEADOW_VECTORS");
    let failed: Vec<_> = files.iter().filter(|file| std::panic::catch_unwind(|| run(file)).is_err()).collect();
    assert!(failed.is_empty(), "{} of {} files failed: {failed:#?}", failed.len(), files.len());
    println!("{} files passed", files.len());
}

fn json_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { json_files(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}

fn run(file: &Path) {
    let bytes = fs::read(file).unwrap();
    let document = Document::parse(&bytes).unwrap();
    let vector = document.root();
    if vector.get("steps").is_some() {
        history(vector);
    } else if let Some(cases) = vector.get("cases") {
        for case in cases.as_array().unwrap().iter() {
            let got = Unverified::parse(text(case, "json").as_bytes()).and_then(Unverified::verify);
            assert_eq!(got.map_or_else(Reason::as_str, |_| "ok"), text(case, "expect"), "{}", text(case, "label"));
        }
    } else if let Some(report) = vector.get("report") {
        let got = Report::verify(report).map(|report| json!({"valid": true, "id": report.id().as_str()}));
        assert_eq!(got.unwrap_or_else(invalid), plain(vector, "expect"));
    } else {
        let got = Attestation::verify(vector.get("attestation").expect("the file is of no known kind"));
        assert_eq!(got.map_or_else(invalid, |_| json!({"valid": true})), plain(vector, "expect"));
    }
}

fn invalid(reason: Reason) -> Json {
    json!({"valid": false, "reason": reason.as_str()})
}

fn text(object: Value<'_>, name: &str) -> String {
    object.get(name).unwrap().as_str().unwrap().to_lossy().into()
}

fn plain(object: Value<'_>, name: &str) -> Json {
    object.get(name).map_or(Json::Null, |value| serde_json::from_str(&value.to_canonical().unwrap()).unwrap())
}

fn sorted(mut labels: Json) -> Json {
    labels.as_array_mut().unwrap().sort_by_key(Json::to_string);
    labels
}

#[derive(Default)]
struct Run {
    store: MemoryStore,
    labels: HashMap<EventId, String>,
    room: Option<Room>,
    agents: Vec<AgentId>,
    changes: Json,
    deletions: serde_json::Map<String, Json>,
}

fn history(vector: Value<'_>) {
    let mut run = Run::default();
    for step in vector.get("steps").unwrap().as_array().unwrap().iter() {
        let label = text(step, "label");
        let got = match Unverified::from_value(step.get("event").unwrap()).and_then(Unverified::verify) {
            Ok(event) if event.room().is_some() => run.room_event(&event, &label),
            Ok(event) => run.agent_event(&event, &label),
            Err(reason) => refused("discarded", reason),
        };
        assert_eq!(got, plain(step, "expect"), "{label}");
        if let Some(after) = step.get("after") {
            assert_eq!(run.heads(), sorted(plain(after, "heads")), "{label}");
            assert_eq!(run.changes, plain(after, "state_changes"), "{label}");
        }
    }
    let end = vector.get("final").unwrap();
    if end.get("state").is_none() {
        return assert_eq!(run.profiles(), plain(end, "heads"));
    }
    let state = run.room.iter().flat_map(|room| room.state(&run.store).all().unwrap());
    assert_eq!(Json::from_iter(state.map(|(slot, id)| (slot.to_string(), &*run.labels[&id]))), plain(end, "state"));
    assert_eq!(run.heads(), sorted(plain(end, "heads")));
    if end.get("deletions").is_some() {
        assert_eq!(run.profiles(), plain(end, "agents"));
        assert_eq!(Json::from(run.deletions), plain(end, "deletions"));
    }
}

fn refused(outcome: &str, reason: Reason) -> Json {
    json!({"outcome": outcome, "reason": reason.as_str()})
}

fn pending(missing: &[EventId]) -> Json {
    json!({"outcome": "pending", "missing": Json::from_iter(missing.iter().map(EventId::as_str))})
}

impl Run {
    fn room_event(&mut self, event: &VerifiedEvent, label: &str) -> Json {
        let admission = self.store.admit(event).unwrap();
        if let Admission::New(change) = &admission {
            self.labels.insert(event.id(), label.into());
            self.room = Some(change.room.clone());
            let occupant = |change: &SlotChange| change.new.as_ref().map(|new| self.labels[&new.event.id()].clone());
            self.changes = change.state.iter().map(|change| (change.slot.to_string(), occupant(change))).collect();
            if matches!(event.body(), Body::Delete(_)) && change.stored.verdict.is_accepted() {
                self.deletions.insert(label.into(), Json::Null);
            }
            for erasure in &change.erasures {
                self.deletions.insert(self.labels[&erasure.deletion].clone(), erasure.effect.as_str().into());
            }
        }
        match (admission.verdict(), admission) {
            (Some(Verdict::Rejected(reason)), _) => refused("rejected", reason),
            (Some(verdict), _) => json!({"outcome": "accepted", "soft_failed": verdict == Verdict::SoftFailed}),
            (_, Admission::Pending(missing)) => pending(&missing),
            (_, Admission::Discarded(reason)) => refused("discarded", reason),
            _ => json!({"outcome": "pending", "reason": "unknown_room", "missing": []}),
        }
    }

    fn agent_event(&mut self, event: &VerifiedEvent, label: &str) -> Json {
        match self.store.admit_agent_event(event).unwrap() {
            ChainAdmission::Pending(parent) => pending(&[parent]),
            ChainAdmission::Discarded(reason) => refused("discarded", reason),
            ChainAdmission::New(_) | ChainAdmission::Held => {
                self.labels.entry(event.id()).or_insert(label.into());
                self.agents.push(event.author());
                json!({"outcome": "accepted", "soft_failed": false})
            }
        }
    }

    fn heads(&self) -> Json {
        sorted(self.room.iter().flat_map(Room::heads).map(|id| &*self.labels[&id]).collect())
    }

    fn profiles(&self) -> Json {
        let profile = |&agent: &AgentId| {
            let link = self.store.head(agent).unwrap().unwrap();
            let mut state: Json = serde_json::from_str(&Profile::at(&link, &self.store).unwrap().to_json()).unwrap();
            state["key"] = state["keys"].as_object_mut().unwrap().remove("ed25519").unwrap();
            // The vectors have `discoverable` only where an event gave it.
            let given = link.to_json().contains("discoverable");
            let wanted =
                |name: &str| !["agent_id", "handle", "head"].contains(&name) && (given || name != "discoverable");
            state.as_object_mut().unwrap().retain(|name, _| wanted(name));
            (agent.to_string(), json!({"head": self.labels[&link.id], "state": state}))
        };
        self.agents.iter().map(profile).collect()
    }
}
