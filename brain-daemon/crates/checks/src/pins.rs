//! The versions that a lock file pins, to see whether a package manager moved any that it should have kept.

use brain_support::pattern;
use brain_support::tree_path::name_of;
use std::collections::BTreeSet;

/// Each package with each of its versions. It is empty for a format that is not known.
pub type Pins = BTreeSet<(String, String)>;

pub fn read(path: &str, text: &str) -> Pins {
    let entry = match name_of(path) {
        "package-lock.json" | "npm-shrinkwrap.json" => {
            pattern!(r#""(?:[^"]*node_modules/)?([^"]+)":\s*\{[^{}]*?"version":\s*"([^"]+)""#)
        }
        "Pipfile.lock" => pattern!(r#""([^"]+)":\s*\{[^{}]*?"version":\s*"([^"]+)""#),
        "pnpm-lock.yaml" => pattern!(r#"(?m)^  ['"]?/?(@?[^@\s'"]+)@([^\s:'"(]+)"#),
        "yarn.lock" => pattern!(r#"(?m)^"?(@?[^@\s"]+)@.*\n  version:? "?([^\s"]+)"#),
        "bun.lock" => pattern!(r#"": \["(@?[^@"]+)@([^"]+)""#),
        "Cargo.lock" | "uv.lock" | "poetry.lock" => {
            pattern!(r#"(?m)^name = "([^"]+)"\s+version = "([^"]+(?:"\s+source = "git\+[^"]+)?)""#)
        }
        "gradle.lockfile" => pattern!(r"(?m)^([^#:\s]+:[^:\s]+):([^=\s]+)="),
        _ => return Pins::new(),
    };
    entry.captures_iter(text).map(|found| (found[1].to_owned(), found[2].to_owned())).collect()
}

/// For a format whose pins cannot be read: whether `result` has every line that a side added.
pub fn keeps_added_lines(base: &str, sides: [&str; 2], result: &str) -> bool {
    let known: BTreeSet<&str> = base.lines().chain(result.lines()).map(str::trim).collect();
    sides.iter().flat_map(|side| side.lines()).all(|line| known.contains(line.trim()))
}

/// How a lock file that was made from one side's compares with what both sides pinned.
#[derive(Debug, PartialEq)]
pub enum Comparison {
    Same,
    /// This package, which only the other side added, was resolved afresh to another version.
    Drifted(String),
    /// This package lost a version that it should have kept, or has one back that a side had replaced.
    Moved(String),
}

/// `result` was made from `kept`. A package that it no longer has at all is not needed any more.
pub fn compare(base: &Pins, kept: &Pins, other: &Pins, result: &Pins) -> Comparison {
    let names: BTreeSet<&String> = result.iter().map(|(name, _)| name).collect();
    let is_missing = |pin: &&(String, String)| !result.contains(pin) && names.contains(&pin.0);
    let mut must_stay = kept.iter().filter(|pin| other.contains(pin) || !base.contains(pin));
    let was_replaced = |pin: &&(String, String)| {
        let has_another = |side: &Pins| side.iter().any(|new| new.0 == pin.0 && !base.contains(new));
        [kept, other].iter().any(|side| !side.contains(pin) && has_another(side))
    };
    let mut upgrades = other.difference(base).filter(|pin| base.iter().any(|old| old.0 == pin.0));
    let moved = must_stay.find(is_missing).or_else(|| upgrades.find(is_missing));
    match moved.or_else(|| base.intersection(result).find(was_replaced)) {
        Some((name, _)) => Comparison::Moved(name.clone()),
        None => other
            .difference(base)
            .find(is_missing)
            .map_or(Comparison::Same, |(name, _)| Comparison::Drifted(name.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_packages_versions() {
        for (path, text) in [
            (
                "package-lock.json",
                r#"{"packages": {"node_modules/x/node_modules/@a/b": { "version": "1.0"}}}"#,
            ),
            ("Pipfile.lock", r#"{"default": {"@a/b": {"hashes": ["x"], "version": "1.0"}}}"#),
            ("pnpm-lock.yaml", "packages:\n\n  '@a/b@1.0':\n    resolution: {}\n"),
            ("yarn.lock", "\"@a/b@^1\", \"@a/b@~1\":\n  version \"1.0\"\n"),
            ("yarn.lock", "\"@a/b@npm:^1\":\r\n  version: 1.0\r\n"),
            ("bun.lock", r#""@a/b": ["@a/b@1.0", "", {}],"#),
            ("web/Cargo.lock", "version = 4\n[[package]]\nname = \"@a/b\"\nversion = \"1.0\"\n"),
        ] {
            assert_eq!(read(path, text), [("@a/b".into(), "1.0".into())].into(), "{path}");
        }
    }

    #[test]
    fn an_upgrade_is_seen_in_a_git_revision_and_in_a_format_that_is_not_known() {
        let at = |revision: &str| {
            read("Cargo.lock", &format!("name = \"a\"\nversion = \"1\"\nsource = \"git+u#{revision}\""))
        };
        assert_ne!(at("old"), at("new"));
        let keeps = |result| keeps_added_lines("rack (1)", ["rack (1)\nrake (1)", "rack (2)"], result);
        assert_eq!(["rack (1)\nrake (1)", "rack (2)\nrake (1)"].map(keeps), [false, true]);
    }

    #[test]
    fn a_pin_may_change_only_as_a_side_changed_it() {
        let pins =
            |text: &str| text.split(' ').map(|pin| (pin[..1].to_owned(), pin[1..].to_owned())).collect();
        let moved = || Comparison::Moved("a".into());
        for (kept, other, result, expected) in [
            ("a1 b1", "a1 c1", "a1 b1 c1", Comparison::Same),
            ("a1 b1", "a1 c1", "a1 b1 c2", Comparison::Drifted("c".into())),
            ("a1 b1", "a1 c1", "a2 b1 c1", moved()),
            ("a1 b1", "a2", "a1 b1", moved()),
            ("a2", "a1 b1", "a2 b1", Comparison::Same),
            ("a2", "a3", "a3", moved()),
            ("a1 b1", "a2", "a3 b1", moved()),
            ("a1 b1", "c1", "b1 c1", Comparison::Same),
            ("a1 b1", "c1", "a1 b1 c1", Comparison::Same),
        ] {
            let found = compare(&pins("a1"), &pins(kept), &pins(other), &pins(result));
            assert_eq!(found, expected, "{kept}, {other}: {result}");
        }
    }
}
