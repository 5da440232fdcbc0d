//! Python, with uv, Poetry or pip.

mod detect;
mod environment;
mod imports;
mod install;
mod output;
mod pip;
mod projects;
mod ruff;
mod user_environment;

use crate::language::{Language, TestSyntax};
use brain_support::tree_path::name_of;

pub static PYTHON: Language = Language {
    name: projects::LANGUAGE,
    sources: &projects::SOURCES,
    manifests: projects::MANIFESTS,
    lock_files: r"^(uv|poetry|Pipfile)\.lock$",
    lock_command: |tree, path| match name_of(path) {
        "uv.lock" => Some("uv lock".into()),
        "poetry.lock" => Some("poetry lock".into()),
        "Pipfile.lock" => Some(pip::pipenv_lock_command(tree, path).into()),
        _ => None,
    },
    index_files: r"^__init__\.py$",
    index_entry: r"(?m)^(from \.|from (?:[^_\s]|_[^_])\S* import |__all__\b)",
    dependency_folders: &[".venv", "venv"],
    program_folders: &[".venv/bin", "venv/bin"],
    build_folders: &["build", "dist", "site-packages", ".tox", ".nox", "htmlcov"],
    build_markers: &["pyvenv.cfg"],
    leftovers: &["__pycache__/", ".mypy_cache/", ".pytest_cache/", ".ruff_cache/", ".venv/", "*.egg-info/"],
    installs: install::installs,
    descriptive_keys: &[(
        "pyproject.toml",
        &[
            "project.description",
            "project.keywords",
            "project.authors",
            "project.maintainers",
            "project.urls",
        ],
    )],
    imports: r#"(?m)(?:^[ \t]*(?:from|import) +|(?:import_module|__import__)\(["'])(?<names>\w+(?:(?: as \w+)?, *\w+)*)"#,
    is_undeclared: imports::is_undeclared,
    // A bare `pip install` could be that of the user's own Python.
    #[rustfmt::skip]
    everyday_commands: &[
        (&["pyproject.toml", "requirements.txt", "setup.py", "setup.cfg"], &[
            ".venv/bin/pip install", ".venv/bin/python -m pip install", "pip list", "pip show",
            "python3 -m venv", "uv add", "uv remove", "uv sync", "uv lock", "uv venv", "uv pip", "black",
            "isort",
        ]),
        (&["poetry.lock"], &["poetry add", "poetry remove", "poetry install", "poetry lock", "poetry show"]),
    ],
    tools: &[&detect::MYPY, &detect::PYTEST, &detect::UNITTEST, &ruff::CHECK, &ruff::FORMAT],
    detect: detect::checks,
    linters: ruff::find,
    compiling_command: r"\b(mypy|pyright)\b",
    environment: environment::prepare,
    read_errors: |lines, place| {
        let pytest = [output::pytest(lines, place), output::pytest_start_failure(lines, place)].concat();
        [pytest, output::unittest(lines, place), ruff::errors(lines)].concat()
    },
    read_crash: output::traceback,
    ran_no_tests: r"^Ran 0 tests|^=* ?(no tests ran|\d+ (skipped|deselected).*) in \d",
    ran_tests: r"\b[1-9]\d* passed\b|^Ran [1-9]\d* tests? in ",
    exited_early: output::pytest_exited_early,
    skipped_all_tests: output::unittest_skipped_all,
    fails_without_tests: |code, _| code == 5,
    broken_tool: r"No module named '?(mypy|_?pytest|ruff)\b|^pyenv: \S+: command not found",
    // A module named like a tool is imported in its place.
    check_configuration: r"(?x) (^|/)(
        conftest\.py | noxfile\.py | \.?mypy\.ini | \.?pytest\.(ini|toml) | tox\.(ini|toml) | \.?ruff\.toml
        | \.flake8 | \.coveragerc | pyrightconfig\.json | (site|user)customize\.py )$
        | ^(src/)?(_?pytest|unittest|mypy)(\.py$|/)",
    check_keys: &[
        (
            "pyproject.toml",
            &[
                "tool.pytest",
                "tool.mypy",
                "tool.ruff",
                "tool.coverage",
                "tool.pyright",
                "tool.black",
                "tool.isort",
                "tool.tox",
                "tool.poe",
                "tool.hatch.envs",
                "tool.pdm.scripts",
                "project.entry-points.pytest11",
            ],
        ),
        ("setup.cfg", &["tool:pytest", "mypy", "flake8", "coverage", "isort"]),
    ],
    silences_file: r"#\s*mypy:\s*ignore-errors|^#\s*type:\s*ignore\s*$|^#\s*(ruff|flake8):\s*noqa\b",
    tests: TestSyntax {
        files: r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$",
        declaration: r"(?m)^[ \t]*(?:async )?def (?<name>test\w*)",
        skip: r"\bpytest\.(mark\.)?(skip|skipif|xfail|importorskip)\b|@(unittest\.)?(skip(If|Unless)?|expectedFailure)\b|\.skipTest\(",
        skip_others: r"^pytestmark\b.*\b(skip|skipif|xfail)\b|^pytest\.(skip|importorskip)\(|^\s*__test__\s*=\s*False",
        affects_other_files: "",
        in_sources: false,
        edits: super::test_edits::PYTHON,
    },
    ..Language::EMPTY
};
