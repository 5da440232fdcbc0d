//! Makes Python use the tree's own virtual environment and import the tree's own code.

use super::projects::{MANIFESTS, SOURCES};
use crate::check::Check;
use crate::language::regex;
use crate::tree_environment::{TreeEnvironment, entries, prepend, set_entries};
use brain_proto::Environment;
use brain_proto::files::write_atomic;
use brain_support::tree_path::ancestors;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

const REDIRECT: &str = include_str!("sitecustomize.py");

pub fn prepare(env: &mut Environment, tree: &TreeEnvironment, check: Option<&Check>) -> io::Result<()> {
    let folder = check.map(Check::tools_folder).unwrap_or_default();
    if tree.root != tree.checkout {
        // uv links installed files to its cache, where an edit of one would reach every other install.
        env.set("UV_LINK_MODE", "copy");
        env.0.remove("UV_PROJECT_ENVIRONMENT");
        if tree.hides_user_installs {
            deactivate(env);
        }
        redirect_imports(env, tree)?;
    }
    let candidates =
        ancestors(&folder).flat_map(|level| [".venv", "venv"].map(|name| tree.root.join(level).join(name)));
    // In an environment that was made in a pod, the link leads to a Python that only the image has.
    let is_usable = |python: PathBuf| python.exists() || (tree.is_for_pod && python.is_symlink());
    if let Some(venv) = candidates.into_iter().find(|venv| is_usable(venv.join("bin/python"))) {
        if env.get("VIRTUAL_ENV").is_some_and(|active| Path::new(active) != venv) {
            deactivate(env);
        }
        env.set("VIRTUAL_ENV", venv);
    }
    let Some(check) = check else { return Ok(()) };

    // Bytecode is matched to its source by size and whole seconds.
    env.set("PYTHONDONTWRITEBYTECODE", "1");
    let mypy_cache = tree
        .cache_of(Some(check))
        .join(format!("mypy-{}", manifests_of(&tree.root.join(&check.folder), tree.root)));
    make_own_folder(&tree.cache_of(Some(check)))?;
    drop_if_stale(&mypy_cache, tree.root)?;
    env.set("MYPY_CACHE_DIR", mypy_cache);
    // Detected test commands start with these words, and keep their meaning when pasted into `checks`.
    if check.command.contains("pytest -q -rfE ") || check.command.contains("python3 -m unittest discover -s ")
    {
        // Ahead of any installed copy of the project.
        let project = tree.root.join(folder);
        let src = Some(project.join("src")).filter(|src| src.is_dir() && !src.join("__init__.py").exists());
        // With the project's own folder on the path, `import src.shop` would work here but not once installed.
        let is_installed_from_src = src.is_some()
            && env.get("VIRTUAL_ENV").is_some()
            && fs::read_to_string(project.join("pyproject.toml"))
                .is_ok_and(|text| text.contains("[build-system]"));
        prepend(env, "PYTHONPATH", src.into_iter().chain((!is_installed_from_src).then_some(project)));
    }
    Ok(())
}

/// A sandboxed process can write in the cache, so a link there must never be followed.
fn make_own_folder(folder: &Path) -> io::Result<()> {
    if folder.is_symlink() {
        fs::remove_file(folder)?;
    }
    fs::create_dir_all(folder)
}

/// Leaves the virtual environment that the user's shell had activated.
fn deactivate(env: &mut Environment) {
    env.0.remove("POETRY_ACTIVE");
    if let Some(programs) = env.0.remove("VIRTUAL_ENV").map(|active| PathBuf::from(active).join("bin")) {
        let mut path = entries(env, "PATH");
        path.retain(|entry| *entry != programs);
        set_entries(env, "PATH", path);
    }
}

fn redirect_imports(env: &mut Environment, tree: &TreeEnvironment) -> io::Result<()> {
    let folder = tree.cache.join("python");
    let hook = folder.join("sitecustomize.py");
    make_own_folder(&folder)?;
    let is_file = hook.symlink_metadata().is_ok_and(|found| found.is_file());
    if !is_file || fs::read_to_string(&hook).ok().as_deref() != Some(REDIRECT) {
        write_atomic(&hook, REDIRECT)?;
    }
    prepend(env, "PYTHONPATH", [folder]);
    env.set("BRAIN_CHECKOUT", tree.checkout);
    env.set("BRAIN_TREE", tree.root);
    Ok(())
}

/// mypy's cache does not notice that a package without types has come or gone, so each set of
/// manifests has its own.
fn manifests_of(project: &Path, root: &Path) -> String {
    let levels = project.ancestors().take_while(|level| level.starts_with(root));
    let is_manifest = |file: &std::path::PathBuf| {
        file.is_file() && regex(MANIFESTS).is_match(&file.file_name().unwrap_or_default().to_string_lossy())
    };
    let manifests = levels.flat_map(brain_support::files::children).filter(is_manifest);
    let mut texts: Vec<Vec<u8>> = manifests.filter_map(|file| fs::read(file).ok()).collect();
    texts.sort();
    brain_proto::text::fingerprint(texts.concat())
}

/// mypy takes a file for unchanged if its size and its time in whole seconds are. That is wrong
/// only for a file that was rewritten within the second in which the last check began.
fn drop_if_stale(mypy_cache: &Path, tree: &Path) -> io::Result<()> {
    let stamp = mypy_cache.with_extension("began");
    if mypy_cache.exists()
        && let Ok(began) = stamp.metadata()
    {
        let walk = ignore::WalkBuilder::new(tree)
            .parents(false)
            .filter_entry(|entry| entry.file_name() != "venv")
            .build();
        let is_python = |file: &ignore::DirEntry| {
            SOURCES.iter().any(|ending| file.path().to_string_lossy().ends_with(ending))
        };
        let mut files = walk.flatten().filter(is_python).filter_map(|file| file.metadata().ok());
        if files.any(|file| file.mtime() == began.mtime() && file.mtime_nsec() > began.mtime_nsec()) {
            fs::remove_dir_all(mypy_cache)?;
        }
    }
    write_atomic(&stamp, "\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::{Duration, SystemTime};

    #[test]
    fn a_package_that_is_installed_from_src_is_not_importable_as_src() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        fs::create_dir(root.join("src")).unwrap();
        let tree = TreeEnvironment {
            root,
            checkout: root,
            cache: &root.join("cache"),
            hides_user_installs: false,
            is_for_pod: false,
        };
        for (manifest, has_root) in [("[project]", true), ("[build-system]", false)] {
            fs::write(root.join("pyproject.toml"), manifest).unwrap();
            let mut env = Environment::default();
            env.set("VIRTUAL_ENV", "/venv");
            prepare(&mut env, &tree, Some(&Check::named("pytest -q -rfE tests"))).unwrap();
            assert_eq!(entries(&env, "PYTHONPATH").iter().any(|entry| entry == root), has_root);
        }
    }

    #[test]
    fn an_environment_whose_python_is_missing_here_counts_only_for_a_pod() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        fs::create_dir_all(root.join(".venv/bin")).unwrap();
        std::os::unix::fs::symlink(root.join("gone"), root.join(".venv/bin/python")).unwrap();
        for is_for_pod in [false, true] {
            let tree =
                TreeEnvironment { root, checkout: root, cache: root, hides_user_installs: false, is_for_pod };
            let mut env = Environment::default();
            prepare(&mut env, &tree, None).unwrap();
            assert_eq!(env.get("VIRTUAL_ENV").is_some(), is_for_pod);
        }
    }

    #[test]
    fn the_mypy_cache_goes_only_when_a_file_changed_within_the_second() {
        let scratch = tempfile::tempdir().unwrap();
        let cache = scratch.path().join("mypy");
        let touch = |name: &str, millis| {
            let file = fs::File::create(scratch.path().join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(millis)).unwrap();
        };
        for (rewritten, kept) in [(5_100, true), (6_100, true), (5_900, false)] {
            fs::create_dir_all(&cache).unwrap();
            touch("mypy.began", 5_500);
            touch("a.py", rewritten);
            drop_if_stale(&cache, scratch.path()).unwrap();
            assert_eq!(cache.exists(), kept, "{rewritten}");
        }
    }
}
