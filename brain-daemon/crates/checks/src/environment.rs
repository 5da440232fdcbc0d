//! The environment of whatever runs in one of Brain's checkouts: agents, installs and checks alike.
//! It finds that checkout's own tools and code, never the user's.

use crate::check::Check;
use crate::languages::{self, LANGUAGES};
use crate::tree_environment::{TreeEnvironment, entries, prepend, set_entries};
use brain_proto::{Context, Environment, Result};
use brain_support::tree_path::ancestors;
use std::path::{Path, PathBuf};

impl TreeEnvironment<'_> {
    /// Call it before every run of the check, once the tree is in place: it also drops stale caches.
    pub fn for_check(&self, check: &Check, env: &Environment) -> Result<Environment> {
        self.prepare(env, &[check.tools_folder()], Some(check))
    }

    /// For an agent, an install or a set-up command. The tools of all these projects are on PATH.
    pub fn for_projects(&self, folders: &[String], env: &Environment) -> Result<Environment> {
        self.prepare(env, folders, None)
    }

    fn prepare(&self, env: &Environment, folders: &[String], check: Option<&Check>) -> Result<Environment> {
        let mut env = env.clone();
        self.leave_checkout(&mut env, check.is_some());
        // Folders that do not exist yet are included, since the program may be about to install.
        let root_first = check.is_none().then_some("");
        let own = root_first
            .into_iter()
            .chain(folders.iter().map(String::as_str))
            .flat_map(|folder| program_folders(self.root, folder));
        prepend(&mut env, "PATH", own);
        for language in LANGUAGES {
            (language.environment)(&mut env, self, check)
                .context(format_args!("prepare the environment for {}", language.name))?;
        }
        Ok(env)
    }

    /// Points every variable that names a place in the user's checkout at that place in the tree.
    fn leave_checkout(&self, env: &mut Environment, is_check: bool) {
        // Where the home folder is itself a repository, most of what is in it belongs to no project.
        if self.root == self.checkout
            || env.get("HOME").is_some_and(|home| Path::new(home).starts_with(self.checkout))
        {
            return;
        }
        let checkout = self.checkout.to_string_lossy();
        let naming =
            env.0.iter().filter(|(name, value)| !name.starts_with("BRAIN_") && value.contains(&*checkout));
        for name in naming.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let moved = entries(env, &name).into_iter().map(|entry| {
                if entry.starts_with(self.root) {
                    return entry;
                }
                let Ok(inside) = entry.strip_prefix(self.checkout) else { return entry };
                let is_installed =
                    inside.iter().any(|part| languages::is_dependency_or_cache(&part.to_string_lossy()));
                // An agent may need a program that the user has built. A check must not pass thanks to one.
                let must_move = is_installed || (name.ends_with("PATH") && (is_check || name != "PATH"));
                let moved = self.root.join(inside);
                if inside.as_os_str().is_empty() {
                    self.root.to_owned()
                } else if must_move || moved.exists() {
                    moved
                } else {
                    entry
                }
            });
            set_entries(env, &name, moved);
        }
    }
}

/// Whether a program can be started in that folder of the checkout `root`.
pub fn has_program(program: &str, root: &Path, folder: &str, env: &Environment) -> bool {
    let mut env = env.clone();
    prepend(&mut env, "PATH", program_folders(root, folder));
    env.which(program).is_some()
}

/// Where a project's installed programs are, the nearest first.
fn program_folders(root: &Path, folder: &str) -> impl Iterator<Item = PathBuf> {
    ancestors(folder).flat_map(move |level| {
        LANGUAGES
            .iter()
            .flat_map(|language| language.program_folders)
            .map(move |name| root.join(level).join(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_names_the_users_checkout_or_their_active_environment() {
        let scratch = tempfile::tempdir().unwrap();
        let [root, checkout, cache, active] =
            ["tree", "checkout", "cache", "envs/app"].map(|name| scratch.path().join(name));
        std::fs::create_dir_all(root.join(".venv/bin")).unwrap();
        std::fs::write(root.join(".venv/bin/python"), "").unwrap();
        let mut env = Environment::default();
        let path = [
            active.join("bin"),
            checkout.join("node_modules/.bin"),
            checkout.join("build"),
            "/usr/bin".into(),
        ];
        set_entries(&mut env, "PATH", path);
        env.set("VIRTUAL_ENV", &active);
        env.set("PYTHONPATH", checkout.join("lib"));
        env.set("PROJECT_ROOT", &checkout);
        let tree = TreeEnvironment {
            root: &root,
            checkout: &checkout,
            cache: &cache,
            hides_user_installs: false,
            is_for_pod: false,
        };

        let of_check = tree.for_check(&Check::named("make"), &env).unwrap();
        let own = ["node_modules/.bin", ".venv/bin", "venv/bin"].map(|folder| root.join(folder));
        assert_eq!(entries(&of_check, "PATH"), [&own[..], &[root.join("build"), "/usr/bin".into()]].concat());
        assert_eq!(entries(&of_check, "PYTHONPATH"), [cache.join("python"), root.join("lib")]);
        assert_eq!(entries(&of_check, "PROJECT_ROOT"), std::slice::from_ref(&root));
        assert_eq!(entries(&of_check, "VIRTUAL_ENV"), [root.join(".venv")]);
        assert_eq!(of_check.get("CARGO_TARGET_DIR"), None);

        env.set("CARGO_TARGET_DIR", "/shared");
        let of_agent = tree.for_projects(&[], &env).unwrap();
        assert_eq!(
            entries(&of_agent, "PATH"),
            [&own[..], &[checkout.join("build"), "/usr/bin".into()]].concat()
        );
        assert_eq!(of_agent.get("VIRTUAL_ENV"), of_check.get("VIRTUAL_ENV"));
        assert!(entries(&of_agent, "CARGO_TARGET_DIR")[0].starts_with(&cache));
    }
}
