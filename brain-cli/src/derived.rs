//! Subcommands derived from the operation table. Each field of a request becomes a flag, and required
//! fields can also be positional. Values are sent as text, and the daemon coerces them.

use crate::context::Context;
use crate::render;
use brain_proto::operation::{Spec, specs};
use brain_proto::schema::{self, Object};
use brain_proto::{Error, Result, coerce};
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::Value;
use std::process::ExitCode;

/// The commands that only group others.
const GROUPS: [(&str, &str); 2] = [
    ("hub", "Have agents compete on one task, and merge the best"),
    ("view", "Print what the dashboard shows"),
];

fn derived() -> impl Iterator<Item = &'static Spec> {
    specs().iter().filter(|spec| !spec.traits.own_command)
}

fn words(spec: &Spec) -> &'static str {
    spec.traits.command.unwrap_or(spec.name)
}

pub fn add_to(mut root: Command) -> Command {
    for spec in derived() {
        root = match words(spec).split_once(' ') {
            None => root.subcommand(command(words(spec), spec)),
            Some((group, name)) => {
                if root.find_subcommand(group).is_none() {
                    let about = GROUPS
                        .iter()
                        .find(|(name, _)| *name == group)
                        .map(|(_, about)| *about)
                        .unwrap_or_default();
                    root = root.subcommand(
                        Command::new(group)
                            .about(about)
                            .subcommand_required(true)
                            .arg_required_else_help(true),
                    );
                }
                root.mut_subcommand(group, |group| group.subcommand(command(name, spec)))
            }
        };
    }
    root
}

fn command(name: &'static str, spec: &Spec) -> Command {
    let (description, schema) = schema::arguments(spec);
    let summary =
        description.split(". ").next().and_then(|sentence| sentence.lines().next()).unwrap_or_default();
    let mut command =
        Command::new(name).about(summary.trim_end_matches('.').to_owned()).long_about(description);
    command = command.next_help_heading(None).hide(spec.traits.tool && !spec.traits.listed);
    if name.contains('_') {
        command = command.alias(name.replace('_', "-"));
    }
    let positional = positional_fields(spec, &schema);
    for field in &positional {
        let argument =
            argument(positional_id(field), field, &schema["properties"][field]).allow_negative_numbers(true);
        let is_required = required_fields(&schema).contains(field);
        command = command.arg(if is_required {
            argument.required_unless_present(flag_id(field))
        } else {
            argument
        });
    }
    for (field, field_schema) in schema["properties"].as_object().into_iter().flatten() {
        let mut flag = argument(flag_id(field), field, field_schema)
            .long(field.replace('_', "-"))
            .hide(positional.contains(field));
        if field.contains('_') {
            flag = flag.alias(field.clone());
        }
        command = command.arg(match field_schema["type"].as_str() {
            Some("boolean") => {
                flag.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOL")
            }
            Some("array") => flag.num_args(1..),
            _ => flag.allow_hyphen_values(true),
        });
    }
    command
}

fn argument(id: String, field: &str, schema: &Value) -> Arg {
    let mut help = schema["description"].as_str().unwrap_or_default().to_owned();
    if schema["enum"].is_array() || schema["type"] == "object" || schema["items"]["type"] == "object" {
        help = format!("{help} {}", coerce::outline(schema));
    }
    if let Some(default) = schema.get("default") {
        help = format!("{help} [default: {default}]");
    }
    let action = if schema["type"] == "array" { ArgAction::Append } else { ArgAction::Set };
    Arg::new(id).value_name(field.to_uppercase()).help(help.trim().to_owned()).action(action)
}

fn flag_id(field: &str) -> String {
    format!("flag:{field}")
}

fn positional_id(field: &str) -> String {
    format!("positional:{field}")
}

fn required_fields(schema: &Object) -> Vec<String> {
    let names = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    names.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn positional_fields(spec: &Spec, schema: &Object) -> Vec<String> {
    if let Some(fields) = spec.traits.positional {
        return fields.iter().map(|field| (*field).to_owned()).collect();
    }
    let is_plain =
        |field: &String| !matches!(schema["properties"][field]["type"].as_str(), Some("array" | "boolean"));
    required_fields(schema).into_iter().filter(is_plain).collect()
}

/// The operation that the command line names, if it is a derived one.
pub fn chosen(matches: &ArgMatches) -> Option<(&'static Spec, &ArgMatches)> {
    let (first, outer) = matches.subcommand()?;
    let (named, arguments) = outer
        .subcommand()
        .map_or((first.to_owned(), outer), |(second, inner)| (format!("{first} {second}"), inner));
    Some((derived().find(|spec| words(spec) == named)?, arguments))
}

pub async fn run(context: &Context, spec: &Spec, matches: &ArgMatches) -> Result<ExitCode> {
    let mut arguments = Object::new();
    for (field, field_schema) in schema::arguments(spec).1["properties"].as_object().into_iter().flatten() {
        let given = |id: String| matches.try_get_many::<String>(&id).ok().flatten().into_iter().flatten();
        let texts: Vec<&str> =
            given(positional_id(field)).chain(given(flag_id(field))).map(String::as_str).collect();
        let value = match (texts.as_slice(), field_schema["type"] == "array") {
            ([], _) => continue,
            ([json], true) if serde_json::from_str::<Vec<Value>>(json).is_ok() => Value::from(*json),
            (_, true) => Value::from(texts),
            ([text], false) => Value::from(*text),
            (_, false) => {
                return Err(Error::invalid(format!("`{field}` is given twice"))
                    .hint("Give it as a positional argument or as a flag, not both."));
            }
        };
        arguments.insert(field.clone(), value);
    }
    let reply = loop {
        let reply: Value = serde_json::from_slice(&context.client.call_spec(spec, arguments).await?)?;
        // A call returns within 25 s. If the work is still running, call again with its handle.
        match reply.get("handle") {
            Some(handle) if reply["status"] == "running" => {
                arguments = Object::from_iter([("handle".to_owned(), handle.clone())]);
            }
            _ => break reply,
        }
    };
    context.print(&reply, |reply| render::reply(spec.name, reply))?;
    Ok(render::exit_code(spec.name, &reply))
}
