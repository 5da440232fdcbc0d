//! Rust: one check for each workspace, and for each package outside any.

use super::{Check, Tool, Tree, ancestors, is_within, join, lists, strings};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const CHECK: &str = "cargo check --workspace --all-targets --keep-going --message-format=json";
const TEST: &str = "cargo test --workspace --no-fail-fast --message-format=json";

pub fn checks(tree: &Tree) -> Vec<Check> {
    let folders = tree.folders_with(&["Cargo.toml"]);
    let manifests: BTreeMap<&str, Value> =
        folders.into_iter().map(|folder| (folder, tree.data(folder, "Cargo.toml"))).collect();
    let mut depended_on = BTreeSet::new();
    for (folder, manifest) in &manifests {
        collect_paths(manifest, folder, &mut depended_on);
    }
    let is_member = |folder: &str| {
        let workspace = |root| Some((root, manifests.get(root)?.get("workspace")?));
        ancestors(folder).find_map(workspace).is_some_and(|(root, workspace)| {
            let mut excluded = strings(&workspace["exclude"]).filter_map(|path| join(root, path));
            root != folder
                && !excluded.any(|path| is_within(folder, &path))
                && (lists(&workspace["members"], root, folder) || depended_on.contains(folder))
        })
    };
    let checks = |root: &&str| {
        [Check::detected(Tool::CargoCheck, root, CHECK), Check::detected(Tool::CargoTest, root, TEST)]
    };
    manifests.keys().filter(|folder| !is_member(folder)).flat_map(checks).collect()
}

/// Path dependencies, which are members of a workspace without being listed.
fn collect_paths(table: &Value, folder: &str, found: &mut BTreeSet<String>) {
    found.extend(table["path"].as_str().and_then(|path| join(folder, path)));
    for inner in table.as_object().into_iter().flat_map(|table| table.values()) {
        collect_paths(inner, folder, found);
    }
}
