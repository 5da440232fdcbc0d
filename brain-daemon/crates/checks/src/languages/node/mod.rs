//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

mod detect;
mod install;
mod installed;
mod linters;
mod manager;
mod output;

pub use detect::TEST_SCRIPT;

use crate::check::{Check, Kind};
use crate::language::{Language, TestSyntax};
use crate::tree_environment::TreeEnvironment;
use brain_proto::Environment;

pub static NODE: Language = Language {
    name: "JavaScript",
    sources: &detect::SOURCES,
    manifests: r"^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)$",
    lock_files: r"^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$",
    lock_command: manager::lock_command,
    generator: manager::generator,
    index_files: r"^index\.[cm]?[jt]sx?$",
    index_entry: r#"(?m)^export\s+(type\s+)?(\*[^;\n]*|\{[^}]*\}\s*)from\s*["']|\bexports\b[^;]*\brequire\(["']\."#,
    dependency_folders: &["node_modules"],
    program_folders: &["node_modules/.bin"],
    build_folders: &["dist", "build", "out", "coverage", ".next", ".cache", ".turbo", ".vite", ".vite-temp"],
    leftovers: &["node_modules/", "*.tsbuildinfo", ".eslintcache"],
    installs: install::installs,
    descriptive_keys: &[(
        "package.json",
        &["description", "keywords", "author", "contributors", "homepage", "repository", "bugs"],
    )],
    imports: r#"\b(?:from|import|require)\s*\(?\s*["'`](?<names>(?:@[\w.-]+/)?\w[\w.-]*)["'`/]"#,
    is_undeclared: install::is_undeclared,
    #[rustfmt::skip]
    everyday_commands: &[
        (&["package.json"], &[
            "npm install", "npm i", "npm ci", "npm uninstall", "npm update", "npm ls", "npm view", "npm run",
        ]),
        (&["pnpm-lock.yaml", "pnpm-workspace.yaml"], &[
            "pnpm install", "pnpm i", "pnpm add", "pnpm remove", "pnpm update", "pnpm list", "pnpm run",
        ]),
        (&["yarn.lock"], &[
            "yarn install", "yarn add", "yarn remove", "yarn up", "yarn upgrade", "yarn info", "yarn run",
        ]),
        (&["bun.lock", "bun.lockb"], &["bun install", "bun add", "bun remove", "bun update", "bun run"]),
    ],
    tools: &[
        &detect::TSC,
        &detect::TSC_BUILD,
        &detect::TEST_SCRIPT,
        &linters::ESLINT,
        &linters::PRETTIER,
        &linters::BIOME,
    ],
    detect: detect::checks,
    linters: linters::find,
    compiling_command: r"\btsc\b",
    environment,
    read_errors: |lines, place| {
        [output::typescript(lines), linters::errors(lines, place), output::tests(lines, place)].concat()
    },
    take_sections: output::take_pnpm_members,
    ran_no_tests: r"^[#ℹ] pass 0$|^No test(s| files) found|^\s*0 pass(ing\b|$)|^\s*Tests:?\s+\d+ skipped|^error: 0 test files matching",
    ran_tests: r"\b[1-9]\d* (passed|passing)\b|^[#ℹ] pass [1-9]|^ +[1-9]\d* pass$",
    exited_early: output::exited_early,
    has_no_tests: detect::has_only_empty_test_files,
    fails_without_tests: |_, lines| {
        lines.iter().any(|line| line.starts_with("No test") || line.starts_with("error: 0 test files"))
    },
    check_configuration: r"(?x) (^|/)(
        [tj]sconfig([.-].+)?\.json | \.npmrc | bunfig\.toml | turbo\.jsonc? | nx\.json | \.?biome\.jsonc?
        | (jest|vitest|vite|eslint|prettier|babel|ava|playwright|karma)([.-]\w+)*\.(config|conf|workspace|setup)\.\w+
        | \.(mocharc|eslintrc|prettierrc|babelrc|swcrc|nycrc|c8rc)(\.\w+)? | \.(eslint|prettier)ignore
        | \.editorconfig | node\.config\.json | setupTests\.\w+ )$",
    check_keys: &[
        (
            "package.json",
            &[
                "scripts",
                "workspaces",
                "config",
                "jest",
                "mocha",
                "ava",
                "eslintConfig",
                "eslintIgnore",
                "prettier",
                "babel",
                "c8",
                "nyc",
            ],
        ),
        (
            "pnpm-workspace.yaml",
            &[
                "packages",
                "scriptShell",
                "shellEmulator",
                "nodeOptions",
                "enablePrePostScripts",
                "bail",
                "includeWorkspaceRoot",
                "filter",
            ],
        ),
    ],
    silences_file: r"@ts-nocheck|^/\*\s*eslint-disable\s*(--.*)?\*/|biome-ignore-all|@no(format|prettier)\b",
    tests: TestSyntax {
        files: r"(^|/)((tests?|__tests__)/[^/]*|test(-[^/]*)?|[^/]*-test)\.[cm]?[jt]sx?$",
        declaration: r#"(?m)^[ \t]*(?:await )?x?(?:it|test)(?:\.\w+)*?(?:\.(?:each|for|skipIf|runIf)\b[^;]*?[)`])?\(\s*["'`](?<name>.+?)["'`]\s*[,)]"#,
        skip: r"\b(it|test|t)\.(skip|skipIf|todo|failing|fails)\b|\bx(it|test)\(|\bthis\.skip\(|\{\s*(skip|todo):",
        skip_others: r"\b(describe|suite)\.(skip|skipIf|todo)\b|\bxdescribe\(|\b(it|test|describe|suite)\.only\b",
        affects_other_files: "",
        in_sources: false,
        edits: super::test_edits::JAVASCRIPT,
    },
    ..Language::EMPTY
};

fn environment(env: &mut Environment, tree: &TreeEnvironment, check: Option<&Check>) -> std::io::Result<()> {
    // Husky's install script would point the user's repository at hooks.
    env.set("HUSKY", "0");
    // pnpm takes a copied `node_modules` for outdated, and would install again before every script.
    env.set("pnpm_config_verify_deps_before_run", "false");
    if tree.root != tree.checkout {
        avoid_shared_files(env, tree);
    }
    if tree.is_for_pod {
        // Plug'n'Play loads packages from the cache, and only the worktree reaches the next pod.
        env.set("YARN_ENABLE_GLOBAL_CACHE", "false");
    }
    if check.is_some_and(|check| check.kind == Kind::Tests) {
        // Keeps test runners from watching for changes, and from writing new snapshots.
        env.set("CI", "true");
        // Otherwise it is a race which members' failures are seen, and old ones could look new.
        env.set("pnpm_config_bail", "false");
    }
    Ok(())
}

/// Package managers hard-link installed files to their store. An edit of one such file would then
/// reach the store, the user's install and the gate's.
fn avoid_shared_files(env: &mut Environment, tree: &TreeEnvironment) {
    env.set("pnpm_config_package_import_method", "clone-or-copy");
    if tree.root.join("pnpm-lock.yaml").exists() {
        // The name that pnpm 10 and older read. npm warns of it.
        env.set("npm_config_package_import_method", "clone-or-copy");
    }
    env.set("YARN_NM_MODE", "classic");
    if tree.hides_user_installs {
        let options = format!("{} --backend=copyfile", env.get("BUN_OPTIONS").unwrap_or_default());
        env.set("BUN_OPTIONS", options.trim_start());
    } else {
        // BUN_OPTIONS would also reach programs that were built with Bun, as some agent CLIs are.
        // So outside Brain's own install, Bun links to a store that only this checkout uses.
        env.set("BUN_INSTALL_CACHE_DIR", tree.cache.join("bun"));
    }
}
