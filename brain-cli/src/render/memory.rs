//! Formats the replies of the memory tools.

use super::generic::cell;
use super::style;
use brain_proto::text::count;
use serde_json::Value;

pub fn reply(operation: &str, reply: &Value) -> Option<String> {
    let field = |name: &str| cell(&reply[name]);
    let number = |name: &str, noun: &str| count(reply[name].as_u64().unwrap_or(0) as usize, noun);
    let warnings = |name: &str| {
        let lines = reply[name].as_array().into_iter().flatten().filter_map(Value::as_str);
        lines.map(|line| format!("\n{}", style::warning(line))).collect::<String>()
    };
    Some(match operation {
        "remember" if reply["pinned"] == true => format!("remembered as a rule{}", warnings("warnings")),
        "remember" => format!("remembered{}", warnings("warnings")),
        "recall" => {
            let found = reply["memories"].as_array()?.iter().map(memory);
            let nothing = (reply["count"] == 0).then(|| "nothing found".to_owned());
            found.chain(nothing).chain(explanation(&reply["explanation"])).collect::<Vec<_>>().join("\n\n")
        }
        "memory_rules" => match reply["rules"].as_array()?.as_slice() {
            [] => "no rules; `brainctl remember KEY TEXT --pin` makes one".into(),
            rules => rules.iter().map(rule).collect::<Vec<_>>().join("\n\n"),
        },
        "forget" if reply["removed"] == true => format!("forgot {}{}", field("key"), warnings("warnings")),
        "forget" => format!("no memory has the key {}", field("key")),
        "capture" if reply["duplicate"] == true => "this request was already stored".into(),
        "capture" => format!("stored {}", number("stored", "message")),
        "memory_context" => reply["text"].as_str()?.into(),
        "memory_erase" => format!("erased {}", field("removed")),
        "memory_serve" => reply["endpoint"].as_str().unwrap_or("the address is revoked").into(),
        "memory_status" | "memory_folder" => {
            let model = |name: &str, waiting: &str| match reply[name].as_str() {
                Some(model) => format!("{model}, {} waiting", field(waiting)),
                None => "off".into(),
            };
            format!(
                "workspace   {}\nfolder      {}\nmemories    {} in {}\ndistilling  {}\nembeddings  {}{}",
                reply["room"].as_str()?,
                reply["folder"].as_str()?,
                field("memories"),
                number("files", "file"),
                model("model", "to_distil"),
                model("embedding_model", "to_embed"),
                warnings("problems")
            )
        }
        "import_reme" => format!(
            "imported {} of notes and {} into {}; {} were there already{}",
            number("notes", "passage"),
            number("messages", "message"),
            field("room"),
            field("already_present"),
            warnings("skipped")
        ),
        _ => return None,
    })
}

fn memory(memory: &Value) -> String {
    let text = |name: &str| memory[name].as_str().unwrap_or_default();
    let mut facts = format!("{}, by {}, in {}", text("category"), text("created_by"), text("source"));
    if let Some(globs) = memory.get("pinned") {
        facts += &format!(", pinned for {}", scope(globs));
    }
    let stale =
        memory["stale"].as_str().map(|stale| format!("\n  {}", style::warning(&format!("stale: {stale}"))));
    entry(memory, &facts) + &stale.unwrap_or_default()
}

fn rule(rule: &Value) -> String {
    entry(rule, &format!("for {}, in {}", scope(&rule["paths"]), rule["source"].as_str().unwrap_or_default()))
}

fn entry(memory: &Value, facts: &str) -> String {
    let text = |name: &str| memory[name].as_str().unwrap_or_default();
    let content = text("content").trim().replace('\n', "\n  ");
    format!("{}  {}\n  {content}", style::strong(text("key")), style::faint(facts))
}

fn scope(globs: &Value) -> String {
    joined(globs).unwrap_or_else(|| "every prompt".into())
}

fn joined(words: &Value) -> Option<String> {
    let words: Vec<&str> = words.as_array()?.iter().filter_map(Value::as_str).collect();
    (!words.is_empty()).then(|| words.join(", "))
}

fn explanation(explanation: &Value) -> Option<String> {
    let considered = explanation["considered"].as_array()?;
    let mut lines = vec![style::strong("Why")];
    lines.extend(joined(&explanation["unknown_words"]).map(|words| format!("No memory has: {words}")));
    if considered.is_empty() {
        lines.push("No memory shares a word with the query. Words such as \"the\" do not count.".into());
    }
    for memory in considered {
        let text = |name: &str| memory[name].as_str().unwrap_or_default();
        let number = |name: &str| format!("{name} {:.2}", memory[name].as_f64().unwrap_or(0.0));
        let place = memory["session_id"].as_str().map(|session| format!(" in {session}")).unwrap_or_default();
        let scores = ["score", "conversation", "relevance"].map(number).join(", ");
        lines.push(format!("{}{place}  {}", text("key"), style::faint(&scores)));
        lines.extend(joined(&memory["matched"]).map(|words| format!("  has {words}")));
        lines.push(format!(
            "  {}: {}",
            if memory["chosen"] == true { "chosen" } else { "left out" },
            text("reason")
        ));
        lines.push(match memory["injected"] == true {
            true => "  would be injected".into(),
            false => format!("  would not be injected: {}", text("injection_reason")),
        });
    }
    Some(lines.join("\n"))
}
