//! What the user has installed for a Python project.

use crate::tree::{Tree, quote, strings};
use brain_support::tree_path::{ancestors, is_within};
use brain_support::{files, pattern};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Projects often leave these to the developer, so one that the user has is installed anyway.
pub const CHECK_TOOLS: [&str; 3] = ["pytest", "mypy", "ruff"];

/// A package's name as it is compared.
pub fn normal(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

pub fn is_for_checks(name: &str) -> bool {
    pattern!("^(dev|develop|development|tests?|testing|lint|linting|typing|types|mypy|checks?)$")
        .is_match(name)
}

/// The user's virtual environment. It shows which optional parts of the project they work with.
#[derive(Default)]
pub struct UserEnvironment {
    pub folder: Option<PathBuf>,
    /// Its `NAME-VERSION.dist-info` folders.
    packages: Vec<PathBuf>,
}

impl UserEnvironment {
    pub fn find(tree: &Tree, root: &str) -> UserEnvironment {
        let near = ancestors(root)
            .flat_map(|level| [".venv", "venv"].map(|name| tree.checkout.join(level).join(name)));
        let mut candidates = near.chain(tree.env.get("VIRTUAL_ENV").map(PathBuf::from));
        let Some(folder) = candidates.find(|folder| folder.join("pyvenv.cfg").is_file()) else {
            return UserEnvironment::default();
        };
        let libraries = files::children(&folder.join("lib")).into_iter();
        let packages = libraries
            .flat_map(|library| files::children(&library.join("site-packages")))
            .filter(|path| path.extension().is_some_and(|ending| ending == "dist-info"));
        UserEnvironment { packages: packages.collect(), folder: Some(folder) }
    }

    pub fn version_of(&self, requirement: &str) -> Option<String> {
        let wanted = normal(pattern!(r"^[\w.-]+").find(requirement.trim())?.as_str());
        self.packages.iter().find_map(|package| {
            let (name, version) = package.file_stem()?.to_str()?.split_once('-')?;
            (normal(name) == wanted).then(|| version.to_owned())
        })
    }

    /// Whether a package of uv's or Poetry's lock file is installed at another version, or one that the
    /// project always needs is missing.
    pub fn differs_from(&self, lock: &Value, manifest: &Value) -> bool {
        let mut locked: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for package in lock["package"].as_array().into_iter().flatten() {
            // An editable package is whatever its folder holds.
            if let (Some(name), Some(version)) = (package["name"].as_str(), package["version"].as_str())
                && package["source"]["editable"].is_null()
                && package["develop"] != true
            {
                locked.entry(normal(name)).or_default().push(version);
            }
        }
        let is_other_version = |(name, versions): (&String, &Vec<&str>)| {
            self.version_of(name).is_some_and(|installed| !versions.contains(&installed.as_str()))
        };
        let is_missing =
            |requirement: &str| !requirement.contains(';') && self.version_of(requirement).is_none();
        !self.packages.is_empty()
            && !locked.is_empty()
            && (locked.iter().any(is_other_version)
                || strings(&manifest["project"]["dependencies"]).any(is_missing))
    }

    /// The installed package that provides a top-level module.
    pub fn package_with(&self, module: &str) -> Option<String> {
        let libraries = files::children(&self.folder.as_ref()?.join("lib"));
        let mut installed =
            libraries.iter().flat_map(|library| files::children(&library.join("site-packages")));
        installed.find(|path| path.file_prefix().is_some_and(|name| name == module))?;
        let lists_it = |package: &&PathBuf| {
            let record = std::fs::read_to_string(package.join("RECORD")).unwrap_or_default();
            record.lines().any(|file| file.split(['/', '.']).next() == Some(module))
        };
        let listed = self.packages.iter().find(lists_it).and_then(|package| package.file_stem()?.to_str());
        Some(normal(listed.and_then(|stem| stem.split('-').next()).unwrap_or(module)))
    }

    /// The names of the extras or groups that checks are likely to need, or that the user has installed.
    pub fn wanted(&self, table: &Value) -> impl Iterator<Item = String> {
        let is_wanted = |(name, requirements): &(&String, &Value)| {
            let is_installed = strings(requirements).next().is_some()
                && strings(requirements).all(|requirement| self.version_of(requirement).is_some());
            // The name goes into a command line.
            pattern!(r"^\w[\w.-]*$").is_match(name) && (is_for_checks(name) || is_installed)
        };
        table.as_object().into_iter().flatten().filter(is_wanted).map(|(name, _)| name.clone())
    }

    /// Each check tool that the user has, with a requirement for that version.
    pub fn tools(&self) -> impl Iterator<Item = (&'static str, String)> {
        CHECK_TOOLS
            .into_iter()
            .filter_map(|name| Some((name, quote(&format!("{name}=={}", self.version_of(name)?)))))
    }

    /// In a pod, the image's program of the same name, such as `python3.11`.
    pub fn interpreter(&self, tree: &Tree) -> Option<PathBuf> {
        let path = self.folder.as_ref()?.join("bin/python").canonicalize().ok()?;
        if !tree.is_for_pod {
            return Some(path);
        }
        let name = path.file_name()?.to_str()?;
        tree.env.which(name).map(|_| name.into())
    }

    /// After `pip install .`, imports find the code as it was then, whatever tree is being checked.
    pub fn holds_a_copy_of_the_project(&self, tree: &Tree) -> bool {
        self.packages.iter().any(|package| {
            let Ok(text) = std::fs::read(package.join("direct_url.json")) else { return false };
            let origin: Value = brain_proto::lenient_json::parse(text).unwrap_or_default();
            let folder =
                origin["url"].as_str().unwrap_or_default().trim_start_matches("file://").replace("%20", " ");
            origin["dir_info"].is_object()
                && origin["dir_info"]["editable"] != true
                && is_within(&folder, &tree.checkout.to_string_lossy())
        })
    }
}

#[test]
fn a_pod_is_never_given_the_path_of_this_machines_python() {
    let scratch = tempfile::tempdir().unwrap();
    let bin = scratch.path().canonicalize().unwrap().join("bin");
    std::fs::create_dir(&bin).unwrap();
    std::fs::copy("/bin/sh", bin.join("python3.11")).unwrap();
    std::os::unix::fs::symlink("python3.11", bin.join("python")).unwrap();
    let (user, mut tree) =
        (UserEnvironment { folder: Some(scratch.path().into()), packages: Vec::new() }, Tree::of(&[]));
    assert_eq!(user.interpreter(&tree), Some(bin.join("python3.11")));
    tree.is_for_pod = true;
    assert_eq!(user.interpreter(&tree), None);
    tree.env.set("PATH", &bin);
    assert_eq!(user.interpreter(&tree), Some("python3.11".into()));
}
