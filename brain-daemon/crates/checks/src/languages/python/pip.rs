//! The install for a project that uses neither uv nor Poetry: a new `.venv`, filled by pip.

use super::user_environment::{UserEnvironment, is_for_checks};
use crate::install::Install;
use crate::tree::{Tree, quote, strings};
use brain_proto::document::Format;
use brain_support::pattern;
use brain_support::tree_path::{folder_of, join};
use serde_json::Value;
use std::collections::BTreeSet;

pub fn with_pip(tree: &Tree, root: &str, manifest: &Value, user: &UserEnvironment) -> Install {
    let is_package = manifest["project"].is_object()
        || tree.has_in(root, "setup.py")
        || (tree.has_in(root, "pyproject.toml") && manifest.is_null());
    let manifest_name =
        if tree.has_in(root, "requirements.txt") { "requirements.txt" } else { "pyproject.toml" };
    let mut install = Install::new(tree, "pip", root, manifest_name, &[".venv", "venv"]);
    let mut arguments = String::new();
    let relative = |path: &str| path[root.len()..].trim_start_matches('/').to_owned();
    let is_wanted = |path: &&str| is_wanted_list(tree, path, &relative(path), user);
    let mut pending: Vec<String> = tree.below(root).filter(is_wanted).map(str::to_owned).collect();
    arguments.extend(pending.iter().map(|path| format!(" -r {}", quote(&relative(path)))));
    let mut seen = BTreeSet::new();
    while let Some(list) = pending.pop() {
        if !seen.insert(list.clone()) {
            continue;
        }
        let Some(text) = tree.read(&list) else { continue };
        install.add_input(tree, "", &list);
        let included = pattern!(r"(?m)^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)").captures_iter(&text);
        pending.extend(included.filter_map(|found| join(folder_of(&list), &found[1])));
        // A local package that is not editable is copied, so its files are part of the install.
        for local in pattern!(r"(?m)^(\.?[\w.-]+/[^\s\[;#]+|\./\w[^\s\[;#]*)").captures_iter(&text) {
            install.add_input(tree, root, &local[1]);
        }
        for editable in pattern!(r"(?m)^(?:-e|--editable)[ =]+([\w./-]+)").captures_iter(&text) {
            for name in ["pyproject.toml", "setup.py", "setup.cfg"] {
                install.add_input(tree, root, &format!("{}/{name}", &editable[1]));
            }
        }
    }
    if is_package {
        let mut extras: Vec<String> = user.wanted(&manifest["project"]["optional-dependencies"]).collect();
        extras.extend(setuptools_extras(tree, root));
        let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        // An application without a build system may not be installable, but its dependencies are.
        if manifest["build-system"].is_object() || tree.has_in(root, "setup.py") || manifest.is_null() {
            arguments += &format!(" -e {}", quote(&format!(".{extras}")));
        } else {
            let optional = &manifest["project"]["optional-dependencies"];
            let lists = user
                .wanted(optional)
                .map(|extra| &optional[extra])
                .chain([&manifest["project"]["dependencies"]]);
            arguments.extend(lists.flat_map(strings).map(|requirement| format!(" {}", quote(requirement))));
        }
    }
    let groups = &manifest["dependency-groups"];
    let grouped = user.wanted(groups).flat_map(|group| strings(&groups[group]));
    arguments.extend(grouped.map(|requirement| format!(" {}", quote(requirement))));
    arguments
        .extend(pipenv_requirements(tree, root).iter().map(|requirement| format!(" {}", quote(requirement))));
    if arguments.is_empty() {
        return install;
    }
    let python = user.interpreter(tree).map_or("python3".into(), |path| quote(&path.to_string_lossy()));
    let pip = ".venv/bin/python -m pip install --disable-pip-version-check --no-input";
    let mut command = format!("{python} -m venv .venv && {pip}{arguments}");
    command.extend(
        user.tools().map(|(name, pinned)| format!(" && {{ test -e .venv/bin/{name} || {pip} {pinned}; }}")),
    );
    if user.folder.is_none() && tree.has_program("pytest", root) {
        // The machine's own pytest sees the machine's packages too, so it is only a last resort.
        command += &format!(" && {{ test -e .venv/bin/pytest || {pip} --retries 0 pytest || true; }}");
    }
    let reinstall = if tree.has_in(root, "Pipfile") {
        "pipenv install --dev".to_owned()
    } else {
        format!("pip install{arguments}")
    };
    Install {
        command: Some(command),
        reinstall: Some(reinstall),
        ..install.keyed_by(tree, ["Pipfile", "Pipfile.lock"])
    }
}

/// Whether a file is a list of requirements that has a usual name, or that the user has mostly installed.
fn is_wanted_list(tree: &Tree, path: &str, relative: &str, user: &UserEnvironment) -> bool {
    let usual = pattern!(
        r"^((dev|test|tests)[-_])?requirements([-_./](dev|tests?|testing|base|common|lint|typing))?\.txt$|^tests?/requirements\.txt$"
    );
    if usual.is_match(relative) {
        return true;
    }
    if !pattern!(r"^([^/]*requirements[^/]*|requirements/[^/]+)\.txt$").is_match(relative) {
        return false;
    }
    if user.folder.is_none() {
        return pattern!(r"\b(prod|production|main)\b").is_match(relative);
    }
    let text = tree.read(path).unwrap_or_default();
    let names: Vec<&str> = pattern!(r"(?m)^\w[\w.-]*").find_iter(&text).map(|name| name.as_str()).collect();
    let installed = names.iter().filter(|name| user.version_of(name).is_some()).count();
    // Two lists may pin one package differently, so one for an older or minimal setup is left out.
    installed > 0 && 2 * installed >= names.len() && !pattern!(r"min|old|docs?\b").is_match(relative)
}

/// The extras for checks that `setup.cfg` or `setup.py` declares.
fn setuptools_extras(tree: &Tree, root: &str) -> BTreeSet<String> {
    let text = ["setup.cfg", "setup.py"].map(|name| tree.text(root, name).unwrap_or_default());
    let declared = text.iter().filter_map(|text| Some(text.split_once("extras_require")?.1));
    let key = pattern!(r#"(?m)^(\w+) *=|["'](\w+)["']\s*:"#);
    let names =
        declared.flat_map(|text| key.captures_iter(text)).filter_map(|found| found.get(1).or(found.get(2)));
    names.map(|name| name.as_str().to_owned()).filter(|name| is_for_checks(name)).collect()
}

/// What a Pipfile names, and the versions that its lock file pins, as pip spells them.
fn pipenv_requirements(tree: &Tree, root: &str) -> Vec<String> {
    let text = |name| tree.text(root, name).unwrap_or_default();
    let pipfile: Value = Format::Toml.parse(&text("Pipfile")).unwrap_or_default();
    let lock: Value = brain_proto::lenient_json::parse(text("Pipfile.lock")).unwrap_or_default();
    let requirement = |(name, entry): (&String, &Value)| {
        // An entry with a path or a repository has no version, and is left out.
        let version = entry.as_str().or(entry["version"].as_str())?.trim_start_matches('*');
        let extras: Vec<&str> = strings(&entry["extras"]).collect();
        let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        let markers = entry["markers"].as_str().map(|markers| format!("; {markers}")).unwrap_or_default();
        (!name.starts_with('-')).then(|| format!("{name}{extras}{version}{markers}"))
    };
    let tables = [&pipfile["packages"], &pipfile["dev-packages"], &lock["default"], &lock["develop"]];
    tables.into_iter().filter_map(Value::as_object).flatten().filter_map(requirement).collect()
}

/// `pipenv lock` resolves every pin afresh. `upgrade` adds only what the lock file lacks, but would
/// call it up to date without having looked at a category of the project's own.
pub fn pipenv_lock_command(tree: &Tree, lock_file: &str) -> &'static str {
    const USUAL: [&str; 6] = ["source", "requires", "packages", "dev-packages", "scripts", "pipenv"];
    let pipfile = tree.text(folder_of(lock_file), "Pipfile").unwrap_or_default();
    let pipfile: Value = Format::Toml.parse(&pipfile).unwrap_or_default();
    let mut tables = pipfile.as_object().into_iter().flatten();
    if tables.all(|(name, _)| USUAL.contains(&name.as_str())) {
        "pipenv upgrade --dev"
    } else {
        "pipenv lock"
    }
}

#[test]
fn pipenv_locks_afresh_only_with_categories_of_the_projects_own() {
    let command = |pipfile| pipenv_lock_command(&Tree::of(&[("api/Pipfile", pipfile)]), "api/Pipfile.lock");
    assert_eq!(
        ["[packages]\n", "[packages]\n[docs]\n"].map(command),
        ["pipenv upgrade --dev", "pipenv lock"]
    );
}
