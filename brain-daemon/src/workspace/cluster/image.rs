//! Tries a run's settings out with one small pod, before any agent starts, and learns which programs
//! the image has.

use super::jobs::{self, Jobs};
use crate::config::run_options::RunSettings;
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::files::{read_json, write_json};
use brain_proto::paths::{Paths, create_private_dir};
use brain_proto::text::fingerprint;
use brain_proto::{Code, Context, Environment, Error, Result, Seconds, Timestamp, text};
use brain_remote::Record;
use brain_support::{blocking, files, lock_path};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A tag can be moved to another image, so what was found is trusted only for a while.
const FRESH_SECONDS: f64 = 600.0;
/// How long the trial waits for a node, unless `start_seconds` is set. A person is waiting for it.
const SCHEDULING_LIMIT: Seconds = Seconds::new(30);
const MAX_PROGRAMS: usize = 20_000;
const SCRIPT: &str = r#"uname -sm; git --version 2>/dev/null || echo
if [ -d /brain/cache ] && [ ! -w /brain/cache ]; then echo closed; else echo; fi
IFS=:; for folder in $PATH; do for file in "$folder"/*; do
  if [ -f "$file" ] && [ -x "$file" ]; then echo "${file##*/}"; fi
done; done"#;

#[derive(Serialize, Deserialize)]
pub struct Image {
    found_at: Timestamp,
    pub platform: String,
    pub git: String,
    pub has_closed_cache: bool,
    programs: BTreeSet<String>,
}

/// Completes the settings of a run on Kubernetes, or fails if they do not work. With `anew`, an earlier
/// trial does not count.
pub async fn settle(
    settings: &mut RunSettings,
    env: &Environment,
    paths: &Paths,
    anew: bool,
) -> Result<Image> {
    settings.check_placement()?;
    let template =
        settings.kubernetes.template.as_ref().map(|path| brain_kubernetes::read_template(path.as_ref()));
    settings.pods.template = template.transpose()?.unwrap_or_default();
    jobs::pin_destination(settings, env).await?;
    let key = json!([
        settings.kubernetes,
        settings.pods.template,
        env.get("KUBECONFIG"),
        env!("CARGO_PKG_VERSION")
    ]);
    let record = jobs::folder(paths).join("images").join(fingerprint(key.to_string()));
    let _turn = lock_path(&record).await;
    let image = match read_json::<Image>(&record).ok().filter(|_| !anew) {
        Some(known) if known.found_at.plus_seconds(FRESH_SECONDS) > Timestamp::now() => known,
        earlier => match (try_out(settings, env, paths).await, earlier) {
            (Ok(image), _) => {
                create_private_dir(record.parent().unwrap_or(&record))?;
                write_json(&record, &image).context("record what the image has").map(|()| image)?
            }
            // These settings have worked, so the cluster is only busy or away, and pods can wait for it.
            (Err(error), Some(known)) if error.code == Code::Unavailable => known,
            // The user has no cluster to work with yet, and nothing has been started.
            (Err(error), None) if error.code == Code::Unavailable => {
                return Err(Error { code: Code::MissingTool, ..error });
            }
            (Err(error), _) => return Err(error),
        },
    };
    let (folder, programs) = (jobs::folder(paths).join("programs"), image.programs.clone());
    settings.pods.programs =
        blocking(move || placeholders(&folder, &programs).context("list the image's programs")).await?;
    Ok(image)
}

async fn try_out(settings: &RunSettings, env: &Environment, paths: &Paths) -> Result<Image> {
    let mut settings = settings.clone();
    settings.pods.programs = "/nonexistent".into();
    // It must get in even when the cluster has no room for an agent.
    let small = json!({ "cpu": "100m", "memory": "256Mi" });
    if let Some(resources) = &mut settings.kubernetes.resources {
        *resources = serde_json::from_value(json!({ "requests": small, "limits": small }))?;
    }
    let keeper = Keeper::at(jobs::folder(paths).join("trials").join(crate::workspace::new_id()));
    let spec = Spec::shell(
        Purpose::Setup,
        SCRIPT,
        Path::new("/"),
        settings.process_env(env),
        Some(Duration::from_secs(120)),
    );
    let (plan, is_patient) = (jobs::plan(&settings, &spec)?, settings.kubernetes.start_seconds.is_some());
    let name = settings.kubernetes.image.clone().unwrap_or_default();
    let jobs = Jobs { settings, paths: paths.clone(), env: env.clone(), run: "trial".into() };
    let mut order = jobs.order(&keeper, &spec, &plan)?;
    order.is_trial = true;
    if !is_patient {
        order.scheduling_limit = SCHEDULING_LIMIT;
    }
    jobs.launch(&keeper, &spec, &order, &plan)?;
    let end = brain_kubernetes::wait(&keeper, env).await?.end;
    let (trouble, printed) = (Record::read(&keeper).trouble, files::tail(&keeper.stdout(), 4 << 20));
    files::remove(&keeper.folder)?;
    match (trouble, end) {
        (Some(error), _) => Err(error),
        (None, End::Exited(0)) => read(&printed, &name),
        (None, end) => Err(Error::unavailable(format!("a shell command in the image {name} {end}"))),
    }
}

fn read(printed: &str, name: &str) -> Result<Image> {
    let mut lines = printed.lines();
    let [platform, git, cache] = [(); 3].map(|()| text::headline(lines.next().unwrap_or_default(), 100));
    if git.is_empty() {
        return Err(Error::missing_tool(format!("the image {name} has no git")).hint("Install git in it."));
    }
    let is_name = |line: &&str| brain_support::pattern!(r"^[\w+\[][\w.+-]{0,100}$").is_match(line);
    let programs = lines.filter(is_name).take(MAX_PROGRAMS).map(str::to_owned).collect();
    Ok(Image { found_at: Timestamp::now(), platform, git, has_closed_cache: !cache.is_empty(), programs })
}

/// The folder for [`crate::config::placement::Pods::programs`]. It never changes once it exists.
fn placeholders(parent: &Path, programs: &BTreeSet<String>) -> std::io::Result<PathBuf> {
    let folder = parent.join(fingerprint(serde_json::to_vec(programs)?));
    if folder.exists() {
        return Ok(folder);
    }
    std::fs::create_dir_all(parent)?;
    let new = tempfile::tempdir_in(parent)?;
    let script = new.path().join(".placeholder");
    std::fs::write(&script, "#!/bin/sh\necho \"$0 is only in the pod's image\" >&2; exit 127\n")?;
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o700))?;
    for name in programs {
        // On a disk that ignores case, two names may be one.
        let _ = std::os::unix::fs::symlink(".placeholder", new.path().join(name));
    }
    std::fs::rename(new.path(), &folder)
        .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    Ok(folder)
}

#[test]
fn a_program_is_found_if_the_image_has_it() {
    let image = read("Linux x86_64\ngit version 2.47\n\nnode\ng++\n../../escape\n..\n", "x").unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let mut env = Environment::default();
    env.set("PATH", placeholders(scratch.path(), &image.programs).unwrap());
    assert_eq!(["node", "g++", "sh"].map(|name| env.which(name).is_some()), [true, true, false]);
    assert_eq!(image.programs.len(), 2);
    assert!(read("Linux x86_64\n\n\nsh\n", "x").is_err_and(|error| error.message.contains("no git")));
}
