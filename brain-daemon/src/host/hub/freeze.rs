//! Which files make up an evaluator. Those are taken from the base; what it measures is not.

use crate::host::checkers::tree_path::{self, folder_of, is_within, name_of};
use crate::host::checkers::{is_test_file, pattern};
use brain_proto::{Error, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Freeze {
    /// The files and folders that the evaluator consists of.
    pub paths: BTreeSet<String>,
    /// Those that it names only as what it measures.
    pub measured: BTreeSet<String>,
    /// The user's patterns, written as in `.gitignore`. `editable` beats all else.
    pub protect: Vec<String>,
    pub editable: Vec<String>,
}

impl Freeze {
    pub fn matcher(&self) -> Result<impl Fn(&str) -> bool + Send> {
        let (protected, exempt) = (matcher(&self.protect)?, matcher(&self.editable)?);
        Ok(move |path: &str| {
            (protected(path) || self.paths.iter().any(|frozen| is_within(path, frozen))) && !exempt(path)
        })
    }
}

pub fn matcher(globs: &[String]) -> Result<impl Fn(&str) -> bool + Send + use<>> {
    let refuse =
        |error| Error::invalid(format!("{error}")).hint("Write it as in .gitignore, such as 'bench/**'.");
    let mut builder = GitignoreBuilder::new("");
    for glob in globs {
        let anchored = glob.strip_prefix("./").map(|rest| format!("/{rest}"));
        builder.add_line(None, anchored.as_ref().unwrap_or(glob)).map_err(refuse)?;
    }
    let globs: Gitignore = builder.build().map_err(refuse)?;
    Ok(move |path: &str| globs.matched_path_or_any_parents(path, false).is_ignore())
}

/// The project as the base has it, and what the agents are asked to do with it.
pub struct Project<'a> {
    pub files: &'a [String],
    pub read: &'a dyn Fn(&str) -> Option<String>,
    pub task: &'a str,
    /// Tests are the work, and so no part of the evaluator.
    pub writes_tests: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Program,
    /// A program that is run under a stopwatch.
    Timed,
    Argument,
}

impl Project<'_> {
    pub fn freeze(&self, command: &str) -> Freeze {
        let named = self.named(command, "");
        let has_program = named.iter().any(|(_, role)| *role != Role::Argument);
        let mut freeze = Freeze::default();
        for (path, role) in named {
            let is_frozen = match role {
                _ if self.writes_tests && is_test(&path) => false,
                Role::Program => true,
                Role::Timed => is_harness(&path),
                Role::Argument if is_harness(&path) && self.is_folder(&path) => true,
                Role::Argument if self.task.contains(name_of(&path)) => false,
                Role::Argument => is_answer_key(&path) || (has_program && is_workload(&path)),
            };
            if is_frozen && role != Role::Argument {
                freeze.paths.extend(self.helpers(&path, command));
            }
            if is_frozen { &mut freeze.paths } else { &mut freeze.measured }.insert(path);
        }
        freeze.measured.retain(|path| !freeze.paths.contains(path));
        freeze
    }

    /// The project's programs that a command runs.
    pub fn programs(&self, command: &str) -> Vec<String> {
        self.named(command, "")
            .into_iter()
            .filter(|(_, role)| *role == Role::Program)
            .map(|(path, _)| path)
            .collect()
    }

    /// A command that was typed in `folder` of the checkout at `root`, made fit for the root of any
    /// checkout. An absolute path would measure the user's files in place of the entry's.
    pub fn as_from_the_root(&self, command: &str, root: &str, folder: &str) -> String {
        let is_local = self.named(command, folder).len() > self.named(command, "").len();
        let up = if is_local { vec![".."; folder.split('/').count()].join("/") } else { ".".into() };
        let mut pieces = command.split(root);
        let mut moved = pieces.next().unwrap_or_default().to_owned();
        for rest in pieces {
            let path = rest
                .split(|next: char| next.is_whitespace() || "'\";|&):".contains(next))
                .next()
                .unwrap_or(rest);
            let is_ours = path.is_empty()
                || path.strip_prefix('/').is_some_and(|path| self.has(path.trim_end_matches('/')));
            let starts_word = !moved.ends_with(|last: char| last.is_alphanumeric() || "/._-".contains(last));
            moved.extend([if is_ours && starts_word { &up } else { root }, rest]);
        }
        match shlex::try_quote(folder) {
            Ok(folder) if is_local => format!("cd {folder} && {moved}"),
            _ => moved,
        }
    }

    fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| is_within(file, path))
    }

    fn is_folder(&self, path: &str) -> bool {
        !self.files.iter().any(|file| file == path)
    }

    /// A wrapper runs the evaluator proper, and perhaps what is measured too. Only names tell them apart.
    fn helpers(&self, wrapper: &str, command: &str) -> Vec<String> {
        let (folder, name) = (folder_of(wrapper), name_of(wrapper));
        let text = (self.read)(wrapper).unwrap_or_default();
        let script = match name {
            "package.json" => {
                let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
                let scripts =
                    command.split_whitespace().filter_map(|word| manifest["scripts"][word].as_str());
                scripts.collect::<Vec<_>>().join("\n")
            }
            _ if pattern!(r"(?i)\.(ba|z)?sh$|^(gnu)?makefile$|^justfile$").is_match(name)
                || pattern!(r"^#!.*sh\b").is_match(&text) =>
            {
                text.replace("\t@", "\t")
            }
            _ => return Vec::new(),
        };
        let named = ["", folder].into_iter().flat_map(|folder| self.named(&script, folder));
        let is_helper = |(path, role): &(String, Role)| match role {
            Role::Argument => is_answer_key(path),
            _ => is_harness(path) && !(self.writes_tests && is_test(path)),
        };
        named.filter(is_helper).map(|(path, _)| path).collect()
    }

    /// The project's paths in a command line that starts in `folder`.
    fn named(&self, line: &str, folder: &str) -> Vec<(String, Role)> {
        let (mut named, mut folder) = (Vec::new(), folder.to_owned());
        for command in pattern!(r"[;|&()`\n]").split(line) {
            let words = self.words(command, &folder);
            if let [first, target] = &words[..]
                && first == "cd"
            {
                folder = self.find(target, &folder).unwrap_or(folder);
                continue;
            }
            let mut next = Role::Program;
            let (mut is_timed, mut is_first) = (false, true);
            for (index, word) in words.iter().enumerate() {
                let follows = |flag: &str| index > 0 && words[index - 1] == flag;
                let module = follows("-m").then(|| word.replace('.', "/") + ".py");
                let value = word.rsplit('=').next().unwrap_or(word).trim_start_matches('<');
                let found = module
                    .iter()
                    .map(String::as_str)
                    .chain([word, value.split("::").next().unwrap_or(value)]);
                let found = found.filter_map(|word| self.find(word, &folder)).next();
                // A bare first word is looked up on PATH, whatever the project holds.
                let is_file = |_: &String| !follows(">") && (!is_first || word.contains('/'));
                if let Some(path) = found.filter(is_file) {
                    let runs = (next == Role::Program && !word.contains('=')) || follows("-f");
                    let role = match runs && !self.is_folder(&path) {
                        true if is_timed => Role::Timed,
                        true => Role::Program,
                        false => Role::Argument,
                    };
                    next = if runs { Role::Argument } else { next };
                    is_first &= !runs;
                    named.push((path, role));
                    continue;
                }
                let program = name_of(word);
                is_timed |= is_first && ["time", "hyperfine", "perf", "multitime"].contains(&program);
                if !is_first || is_prefix(program) || word.contains('=') {
                    continue;
                }
                is_first = false;
                next = if is_interpreter(program) { Role::Program } else { Role::Argument };
                let implied =
                    implied(program, &words[index + 1..]).iter().filter_map(|path| self.find(path, &folder));
                named.extend(implied.map(|path| (path, Role::Program)));
            }
        }
        named
    }

    /// A quoted word that is no file may be a command itself, as after `sh -c`.
    fn words(&self, command: &str, folder: &str) -> Vec<String> {
        let loosely = |text: &str| -> Vec<String> {
            text.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()).collect()
        };
        let unfold =
            |word: String| if self.find(&word, folder).is_some() { vec![word] } else { loosely(&word) };
        shlex::split(command)
            .map_or_else(|| loosely(command), |words| words.into_iter().flat_map(unfold).collect())
    }

    fn find(&self, word: &str, folder: &str) -> Option<String> {
        let word = ["$PWD/", "${PWD}/"].iter().find_map(|here| word.strip_prefix(here)).unwrap_or(word);
        let path = tree_path::join(folder, word).filter(|_| !word.is_empty())?;
        (!path.is_empty() && self.has(&path)).then_some(path)
    }
}

/// A word that may stand before a command's program.
fn is_prefix(word: &str) -> bool {
    pattern!(r"^(-.*|[0-9.]+[smh]?|[{!]|if|then|else|do|env|exec|command|nice|timeout|taskset|time|hyperfine|perf|stat|multitime|uv|poetry|pipenv|bundle|run|npx)$")
        .is_match(word)
}

fn is_interpreter(program: &str) -> bool {
    pattern!(r"^((ba|z|da|k)?sh|source|\.|(python|pypy)[0-9.]*|pytest|coverage|node|deno|bun|tsx|ts-node|jest|vitest|ruby|perl|php|lua|julia|Rscript|java|go|swift|pwsh|k6|\$.*)$")
        .is_match(program)
}

/// The files that a tool reads its commands from without being told.
fn implied(program: &str, arguments: &[String]) -> &'static [&'static str] {
    match (program, arguments.first().map(String::as_str)) {
        ("make", _) => &["Makefile", "makefile", "GNUmakefile"],
        ("just", _) => &["justfile", "Justfile"],
        ("npm" | "pnpm" | "yarn", _) | ("bun", Some("run")) => &["package.json"],
        ("cargo", Some("bench")) => &["benches"],
        _ => &[],
    }
}

fn is_test(path: &str) -> bool {
    is_test_file(path) || pattern!(r"(^|/)(tests?|__tests__|specs?)(/|$)").is_match(path)
}

fn is_harness(path: &str) -> bool {
    let names = pattern!(
        r"(?i)(^|[/_.-])(bench\w*|eval(s|uate|uator|uation)?|scor(e|er|ing)|measure|grade[r]?|perf|harness)([/_.-]|$)"
    );
    is_test(path) || names.is_match(path)
}

fn is_answer_key(path: &str) -> bool {
    pattern!(
        r"(?i)(^|[/_.-])(expected|golden|fixtures?|answers|reference|truth|labels|rubric|testdata)([/_.-]|$)"
    )
    .is_match(path)
}

fn is_workload(path: &str) -> bool {
    let names = pattern!(
        r"(?i)(^|[/_.-])(cases|corpus|workloads?|datasets?)([/_.-]|$)|(^|/)(data|inputs?)(\.json|/|$)|\.(csv|tsv|jsonl|parquet|npy|dat)$"
    );
    is_test(path) || names.is_match(path) || pattern!(r"(?i)(^|[/_.-])bench").is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: &str = "bench.py app.py src/sort.py essay.md score.txt cases.json expected.txt run.sh Makefile \
        package.json tools/perf.js tests/test_a.py web/bench.sh my bench.sh count.awk";

    fn split(command: &str, task: &str, writes_tests: bool) -> [String; 2] {
        let files: Vec<String> =
            FILES.replace("my ", "my~").split_whitespace().map(|file| file.replace('~', " ")).collect();
        let read = |path: &str| match path {
            "run.sh" => Some("python app.py\npython bench.py".to_owned()),
            "package.json" => Some(r#"{"scripts": {"speed": "node tools/perf.js"}}"#.to_owned()),
            _ => None,
        };
        let freeze = Project { files: &files, read: &read, task, writes_tests }.freeze(command);
        [freeze.paths, freeze.measured].map(|paths| Vec::from_iter(paths).join(" "))
    }

    #[test]
    fn the_evaluator_is_told_from_what_it_measures() {
        for (command, frozen, measured) in [
            ("python3 -u ./bench.py src/sort.py", "bench.py", "src/sort.py"),
            ("N=3 timeout 60 uv run python -m bench --input=cases.json", "bench.py cases.json", ""),
            ("echo \"words: $(wc -w < essay.md)\"", "", "essay.md"),
            ("cat score.txt", "", "score.txt"),
            ("awk -f count.awk essay.md", "count.awk", "essay.md"),
            ("diff expected.txt essay.md | wc -l", "expected.txt", "essay.md"),
            ("hyperfine --runs 3 'python app.py'", "", "app.py"),
            ("time python bench.py", "bench.py", ""),
            ("sh -c 'python app.py; true'", "app.py", ""),
            ("cd web && ./bench.sh ../essay.md", "web/bench.sh", "essay.md"),
            ("sh 'my bench.sh'", "my bench.sh", ""),
            ("sh run.sh", "bench.py run.sh", ""),
            ("make speed", "Makefile", ""),
            ("npm run speed", "package.json tools/perf.js", ""),
            ("pytest tests/test_a.py::test_speed", "tests/test_a.py", ""),
            ("pytest --cov=src tests/", "tests", "src"),
        ] {
            assert_eq!(split(command, "Improve it", false), [frozen, measured], "{command}");
        }
    }

    #[test]
    fn the_task_frees_an_argument_but_never_a_program() {
        assert_eq!(
            split("python bench.py cases.json", "Shrink cases.json; see bench.py", false),
            ["bench.py", "cases.json"]
        );
        assert_eq!(split("pytest --cov tests/", "Cover more", true), ["", "tests"]);
    }

    #[test]
    fn a_command_is_moved_into_the_entrys_checkout() {
        let files = ["bench.py".to_owned(), "web/bench.sh".to_owned()];
        let project = Project { files: &files, read: &|_| None, task: "", writes_tests: false };
        for (typed, folder, meant) in [
            (
                "cd /p && /p/.venv/bin/python /p/bench.py /p2 /x/p",
                "",
                "cd . && /p/.venv/bin/python ./bench.py /p2 /x/p",
            ),
            ("sh bench.sh /p/bench.py", "web", "cd web && sh bench.sh ../bench.py"),
            ("python bench.py", "web", "python bench.py"),
        ] {
            assert_eq!(project.as_from_the_root(typed, "/p", folder), meant);
        }
    }

    #[test]
    fn the_users_patterns_have_the_last_word() {
        let freeze = Freeze {
            paths: ["bench".to_owned()].into(),
            protect: vec!["*.csv".into(), "./tests/".into()],
            editable: vec!["bench/tuning.toml".into()],
            ..Freeze::default()
        };
        let paths =
            ["bench/new.py", "a/b.csv", "tests/x/y.py", "bench/tuning.toml", "benchmark.py", "a/tests/y.py"];
        assert_eq!(paths.map(freeze.matcher().unwrap()), [true, true, true, false, false, false]);
    }
}
