//! What an attempt needs beyond the usual when its agent runs in a pod.

use crate::runs::state::RunAgent;
use crate::workspace::RunContext;
use crate::workspace::save::LeftOut;
use brain_process::{End, Keeper};
use brain_proto::ops::WAITING_FOR_POD;
use brain_proto::{Result, Timestamp, text};
use brain_remote::Record;
use brain_runners::AttemptSpec;
use brain_support::files;
use std::path::PathBuf;

/// Those of the run's logs that the prompt points to. All of them could be gigabytes.
pub fn logs_in_prompt(attempt: &AttemptSpec) -> Vec<PathBuf> {
    let prompt = files::tail(&attempt.prompt_file, u64::MAX);
    let all = attempt.readable.iter().flat_map(|folder| files::walk(folder)).map(ignore::DirEntry::into_path);
    all.filter(|path| path.is_file() && prompt.contains(&*path.to_string_lossy())).collect()
}

/// A progress note for an agent whose pod has not started, or is out of reach.
pub fn waiting(keeper: &Keeper) -> Option<String> {
    Record::read(keeper).waiting.map(|why| format!("{WAITING_FOR_POD}{why}"))
}

/// Fails if the cluster did not start the agent. Returns how its pod was lost, if it was.
pub async fn conclude(
    context: &RunContext,
    member: &RunAgent,
    keeper: &Keeper,
    end: &End,
) -> Result<Option<String>> {
    if !keeper.is_remote() {
        return Ok(None);
    }
    let (record, name) = (Record::read(keeper), &member.name);
    let mut notes = Vec::new();
    if !record.left_out.is_empty() {
        let paths = text::list(&record.left_out, 10);
        notes.push(format!("These files of {name}'s could not be copied from its pod: {paths}."));
    }
    let ended_at = keeper.exit().map_or_else(Timestamp::now, |exit| exit.at);
    let copy = match record.copied_at {
        Some(at) => format!("The last copy of its work was {:.0} s old", ended_at.seconds_since(at).max(0.0)),
        None => "It had not begun".to_owned(),
    };
    if record.is_stranded() {
        context.collect_jobs_later();
    }
    let mut lost_pod = None;
    match (record.trouble, end) {
        // With its folder gone, the attempt does not count as one.
        (Some(error), End::NotStarted(_)) => return context.clear(keeper).await.and(Err(error)),
        (Some(error), End::Lost) => lost_pod = Some(format!("{}. {copy}", error.message)),
        (Some(error), _) => {
            let later = record.late_files.as_ref().map(|folder| {
                format!(" It is stopped once it can be reached. Any files that it changed after that copy then go to {}, and are in no result.", folder.display())
            });
            notes.push(format!(
                "When {name} was stopped, {}. {copy}.{}",
                error.message,
                later.unwrap_or_default()
            ));
        }
        (None, _) => {}
    }
    if !notes.is_empty() {
        let folder = context.kept_folder(&member.key);
        let mut left_out = LeftOut::read(&folder);
        left_out.notes.extend(notes);
        left_out.write(&folder)?;
    }
    Ok(lost_pod)
}
