//! Writes the same small program in four languages. It is made of numbered parts, a file each.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    TypeScript,
    Python,
    Rust,
    Go,
}
use Language::{Go, Python, Rust, TypeScript};

/// A function from integers to an integer.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub params: &'static [&'static str],
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    /// The first parameter and this.
    Plus(usize),
    /// A function of another part, with this many arguments.
    Call { part: usize, name: String, arguments: usize },
    /// A string, which is of the wrong type.
    Text,
}

impl Language {
    pub const ALL: [Language; 4] = [TypeScript, Python, Rust, Go];

    pub fn command(self, for_tests: bool) -> &'static str {
        let (compiler, tests) = match self {
            TypeScript => ("tsc --noEmit", "node --test"),
            Python => ("mypy .", "pytest"),
            Rust => ("cargo check", "cargo test"),
            Go => ("go vet ./...", "go test ./..."),
        };
        if for_tests { tests } else { compiler }
    }

    pub fn manifests(self, parts: usize) -> Vec<(String, String)> {
        let modules: String = (0..parts).map(|part| format!("pub mod part{part};\n")).collect();
        let files: &[(&str, &str)] = match self {
            TypeScript => &[
                ("package.json", r#"{"type":"module","scripts":{"test":"node --test"}}"#),
                (
                    "tsconfig.json",
                    r#"{"compilerOptions":{"strict":true,"noEmit":true,"module":"nodenext","lib":["es5"],"allowImportingTsExtensions":true}}"#,
                ),
            ],
            Python => &[("pyproject.toml", "[tool.mypy]\nstrict = true\n"), (".gitignore", "__pycache__/\n")],
            Rust => &[
                (
                    "Cargo.toml",
                    "[package]\nname = \"sample\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n",
                ),
                (".gitignore", "target/\nCargo.lock\n"),
                ("src/lib.rs", &modules),
            ],
            Go => &[("go.mod", "module example.test/sample\n\ngo 1.22\n")],
        };
        files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
    }

    pub fn part(self, part: usize, functions: &[Function]) -> (String, String) {
        let (path, header) = match self {
            TypeScript => (format!("src/part{part}.ts"), ""),
            Python => (format!("part{part}.py"), ""),
            Rust => (format!("src/part{part}.rs"), ""),
            Go => (format!("part{part}.go"), "package sample\n\n"),
        };
        (
            path,
            functions.iter().fold(header.to_owned(), |text, function| text + &self.function(function) + "\n"),
        )
    }

    fn function(self, Function { name, params, body }: &Function) -> String {
        let (import, value) = match body {
            Body::Plus(number) => (String::new(), format!("a + {number}")),
            Body::Text => (String::new(), "\"text\"".to_owned()),
            Body::Call { part, name: callee, arguments } => {
                let call = format!("{callee}({})", vec!["a"; *arguments].join(", "));
                match self {
                    TypeScript => (format!("import {{ {callee} }} from \"./part{part}.ts\";\n"), call),
                    Python => (format!("from part{part} import {callee}\n"), call),
                    Rust => (String::new(), format!("crate::part{part}::{call}")),
                    Go => (String::new(), call),
                }
            }
        };
        let typed = |annotation: &str| {
            params.iter().map(|param| format!("{param}{annotation}")).collect::<Vec<_>>().join(", ")
        };
        import
            + &match self {
                TypeScript => format!(
                    "export function {name}({}): number {{\n  return {value};\n}}\n",
                    typed(": number")
                ),
                Python => format!("def {name}({}) -> int:\n    return {value}\n", typed(": int")),
                Rust => format!("pub fn {name}({}) -> i64 {{\n    {value}\n}}\n", typed(": i64")),
                Go => format!("func {name}({}) int {{\n\treturn {value}\n}}\n", typed(" int")),
            }
    }

    /// A test file which expects that the function `name` of `part` gives 1 for 0.
    pub fn test(self, part: usize, name: &str) -> (String, String) {
        let (path, text) = match self {
            TypeScript => (
                "test/value.test.mjs",
                format!(
                    "import test from 'node:test';\nimport assert from 'node:assert';\n\
                     import {{ {name} }} from '../src/part{part}.ts';\ntest('value', () => assert.equal({name}(0), 1));\n"
                ),
            ),
            Python => (
                "test_value.py",
                format!(
                    "from part{part} import {name}\ndef test_value() -> None:\n    assert {name}(0) == 1\n"
                ),
            ),
            Rust => (
                "tests/value.rs",
                format!("#[test]\nfn value() {{\n    assert_eq!(sample::part{part}::{name}(0), 1);\n}}\n"),
            ),
            Go => (
                "value_test.go",
                format!(
                    "package sample\n\nimport \"testing\"\n\nfunc TestValue(t *testing.T) {{\n\tif {name}(0) != 1 {{\n\t\tt.Error(\"not 1\")\n\t}}\n}}\n"
                ),
            ),
        };
        (path.to_owned(), text)
    }
}
